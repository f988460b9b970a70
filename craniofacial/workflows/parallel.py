"""Calling one function on many items, on this machine's cores or on a cluster."""

import time
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, TypeVar

from craniofacial.errors import Refusal

Given = TypeVar("Given")
Result = TypeVar("Result")
Progress = Callable[[int, int, str], None]
Results = Generator[tuple[int, Any], None, None]  # each item's number and result, as they finish

WORTH_A_PROCESS = 2.0  # seconds of work left; starting one takes about a quarter of that
SHARE_OF_FREE_MEMORY = 0.75


@dataclass(frozen=True)
class Resources:
    """What a job may use. None stands for the default.

    Attributes
    ----------
    jobs
        The most processes at once; by default one for each core.
    scheduler
        A Dask scheduler's address, to run there instead.
    memory
        Gigabytes for all processes together; by default three quarters of what is free.
    timeout
        Seconds after which one input of a batch is given up; by default 600.
    """

    jobs: int | None = None
    scheduler: str | None = None
    memory: float | None = None
    timeout: float | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise Refusal(f"The number of jobs must be 1 or more, not {self.jobs}.")


DEFAULT_RESOURCES = Resources()


def _plan(resources: Resources, needs: Sequence[int], each: int = 0) -> tuple[int, float]:
    """How many processes fit, if each holds `each` bytes throughout, and the bytes that this leaves for their items."""
    from craniofacial.workflows.pool import PROCESS_BYTES, free_memory, usable_cores

    budget = SHARE_OF_FREE_MEMORY * free_memory() if resources.memory is None else resources.memory * 2**30
    fitting = int(budget // (PROCESS_BYTES + each + min(needs)))
    processes = max(1, min(resources.jobs or usable_cores(), len(needs), fitting))
    return processes, budget - processes * (PROCESS_BYTES + each)


def run_apart(
    function: Callable[[Any], Any],
    items: Sequence[Any],
    resources: Resources,
    needs: Sequence[int],
    timeout: float | None,
) -> Results:
    """Call the function in other processes only. An item that crashes one, or outlasts `timeout`, gives `Lost`."""
    from craniofacial.workflows.child import Raised, pack

    if resources.scheduler:
        from craniofacial.workflows.dask_pool import run_on_dask

        with closing(run_on_dask(pack(function), items, resources.scheduler, timeout)) as finished:
            for number, result in finished:
                if isinstance(result, Raised):
                    raise result.error
                yield number, result
        return
    from craniofacial.workflows.pool import Pool

    processes, room = _plan(resources, needs)
    with closing(Pool(pack(function), items, processes, needs, room, timeout)) as pool:
        for _ in items:
            yield pool.next_result()


def _run_with_helpers(function: Callable[[Any], Any], items: Sequence[Any], resources: Resources) -> Results:
    """Work here and, once the rest looks long, in other processes too."""
    began, done = time.monotonic(), 0
    while done < len(items):
        left = len(items) - done
        if resources.jobs != 1 and done and left > 1 and (time.monotonic() - began) / done * left > WORTH_A_PROCESS:
            break
        yield done, function(items[done])
        done += 1
    else:
        return
    from craniofacial.workflows.child import pack
    from craniofacial.workflows.pool import Pool

    rest, packed, needs = items[done:], pack(function), [0] * left
    processes, room = _plan(resources, needs, each=6 * len(packed))  # its data, and working copies
    with closing(Pool(packed, rest, processes - 1, needs, max(room, 0), None)) as pool:
        for _ in rest:
            if not pool.has_result() and (number := pool.take()) is not None:
                pool.give(number, function(rest[number]))
            number, result = pool.next_result()
            yield done + number, result


def parallel_map(
    function: Callable[[Given], Result],
    items: Iterable[Given],
    resources: Resources = DEFAULT_RESOURCES,
    progress: Progress | None = None,
) -> list[Result]:
    """`list(map(function, items))`, on all cores if the work lasts, or on the cluster.

    The function, with the data that it holds, is sent to each process once. BLAS has one thread wherever it runs,
    so the results do not depend on where that is.
    """
    from threadpoolctl import threadpool_limits

    from craniofacial.workflows.child import Lost

    items = list(items)
    if resources.scheduler and items:
        finished = run_apart(function, items, resources, [0] * len(items), None)
    else:
        finished = _run_with_helpers(function, items, resources)
    results = {}
    with threadpool_limits(1), closing(finished):
        for number, result in finished:
            if isinstance(result, Lost):
                raise Refusal(f"A part of the work was lost. {result.reason}")
            results[number] = result
            if progress:
                progress(len(results), len(items), "computing")
    return [results[number] for number in range(len(items))]
