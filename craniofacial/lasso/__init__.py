"""Sparse group lasso logistic regression; knows nothing of faces."""
