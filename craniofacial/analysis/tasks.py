"""How analyses run their independent parts. `workflows.parallel.parallel_map` does so on cores or a cluster."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

Progress = Callable[[int, int, str], None]


class Mapper(Protocol):
    def __call__(
        self, function: Callable[[Any], Any], items: Sequence[Any], /, *, progress: Progress | None = None
    ) -> list[Any]: ...


def in_turn(function: Callable[[Any], Any], items: Sequence[Any], /, *, progress: Progress | None = None) -> list[Any]:
    """The function's value for each item, computed in this process."""
    results = []
    for item in items:
        results.append(function(item))
        if progress:
            progress(len(results), len(items), "")
    return results


def stage(progress: Progress | None, what: str) -> Progress | None:
    """`progress`, reporting under the name `what`."""
    return None if progress is None else lambda done, total, _: progress(done, total, what)
