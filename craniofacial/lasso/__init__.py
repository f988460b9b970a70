"""Lasso, group lasso and sparse group lasso logistic regression."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from craniofacial.lasso.estimators import SparseGroupLogistic, SparseGroupLogisticCV

__all__ = ["SparseGroupLogistic", "SparseGroupLogisticCV"]


def __getattr__(name: str) -> Any:
    """Import the estimators on first use: the solver alone does not need scikit-learn."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from craniofacial.lasso import estimators

    return getattr(estimators, name)
