"""The same work on a Dask cluster whose workers see the same files.

Each task hands its item to a child of the Dask worker, so a crash or a hang costs one item, and no worker.
"""

import logging
import threading
import uuid
import warnings
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from craniofacial import __version__
from craniofacial.errors import Refusal
from craniofacial.workflows.child import Child, Lost, Raised, pack

CONNECT_SECONDS = 10
TASKS_AHEAD = 4096  # enough to fill a large cluster, and few enough for the scheduler

_children: dict[tuple[str, int], Child] = {}  # on a worker: by run and thread


def _call(run: str, version: str, function: bytes, folder: str, item: bytes, timeout: float | None) -> Any:
    if version != __version__:
        return Raised(Refusal(f"A Dask worker has Craniofacial {__version__}; this is {version}."))
    if not Path(folder).is_dir():
        return Raised(Refusal(f"A Dask worker cannot see the folder {folder}; all must share one file system."))
    key = run, threading.get_ident()
    if key not in _children:
        for earlier in [other for other in list(_children) if other[1] == key[1]]:
            _children.pop(earlier).close()
        _children[key] = Child(function, Path(folder))
    return _children[key].call(item, timeout)


def _end_run(run: str) -> None:
    for key in [key for key in list(_children) if key[0] == run]:
        _children.pop(key).close()


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    """A client, with Dask's pages of tracebacks about a lost connection turned into one line."""
    try:
        from distributed import Client
    except ImportError:
        raise Refusal("--scheduler needs Dask: install Craniofacial with its cluster extra.") from None
    log = logging.getLogger("distributed.client")
    was_disabled, log.disabled, client = log.disabled, True, None
    try:
        with Client(address, timeout=CONNECT_SECONDS, set_as_default=False) as client:
            yield client
    except (OSError, CancelledError, RuntimeError, ValueError) as error:
        if client is None:
            raise Refusal(f"No Dask scheduler answers at {address}.") from None
        if isinstance(error, Refusal):
            raise
        raise Refusal(f"The Dask scheduler was lost or failed ({error}); the same command does the rest.") from None
    finally:
        log.disabled = was_disabled


def run_on_dask(
    function: bytes, items: Sequence[Any], address: str, timeout: float | None
) -> Generator[tuple[int, Any], None, None]:
    """Each item's number with its result, `Raised` or `Lost`, as they finish."""
    run, folder = uuid.uuid4().hex, str(Path.cwd())
    with _connected(address) as client:
        from distributed import KilledWorker, as_completed

        with warnings.catch_warnings():  # as a task, unlike scattered data, it outlives the workers that hold it
            warnings.filterwarnings("ignore", "Sending large graph")
            shared = client.submit(bytes, function, key=f"function-{run}")
        tasks = (
            client.submit(_call, run, __version__, shared, folder, pack(item), timeout, key=(f"item-{run}", number))
            for number, item in enumerate(items)
        )
        finished = as_completed(list(islice(tasks, TASKS_AHEAD)), loop=client.loop)
        try:
            for task in finished:
                finished.update(list(islice(tasks, 1)))
                try:
                    result = task.result()
                except KilledWorker:
                    result = Lost("Each Dask worker that took it died.")
                yield task.key[1], result
                task.release()
        finally:
            with suppress(OSError):
                if client.status == "running":
                    client.run(_end_run, run, on_error="ignore")
