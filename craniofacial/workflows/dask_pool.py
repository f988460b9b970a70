"""The same work on a Dask cluster whose workers see the same files.

Each task hands its item to a child of the Dask worker, so a crash or a hang costs one item, and no worker.
"""

import threading
import uuid
import warnings
from collections.abc import Generator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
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


def run_on_dask(
    function: bytes, items: Sequence[Any], address: str, timeout: float | None
) -> Generator[tuple[int, Any], None, None]:
    """Each item's number with its result or `Lost`, as they finish."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise Refusal('--scheduler needs Dask: pip install "craniofacial[cluster]".') from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise Refusal(f"No Dask scheduler answers at {address}.") from None
    run, folder = uuid.uuid4().hex, str(Path.cwd())
    with client:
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
                except CancelledError:
                    raise Refusal("The Dask scheduler was lost; run the same command again to do the rest.") from None
                if isinstance(result, Raised):
                    raise result.error
                yield task.key[1], result
                task.release()
        finally:
            if client.status == "running":
                with suppress(OSError):
                    client.run(_end_run, run, on_error="ignore")
