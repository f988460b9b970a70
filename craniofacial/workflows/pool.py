"""Child processes on this machine that share a list of items, within a memory budget."""

import os
import queue
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from craniofacial.workflows.child import Child, Raised, pack

PROCESS_BYTES = 200 * 2**20  # Python with the libraries loaded
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def usable_cores() -> int:
    """The cores that this process may use, under a container's or a job's limits."""
    import joblib

    return int(joblib.cpu_count())


def free_memory() -> int:
    """The bytes that this process may still take, under a container's or a SLURM job's limits."""
    import psutil

    limits = [psutil.virtual_memory().available]
    for file in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(file).read_text()))
    node, core, cores = (
        int(os.environ.get(f"SLURM_{name}", 0)) for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    if megabytes := node or core * cores:
        limits.append(megabytes * 2**20)
    return min(limits)


class Pool:
    """Starts at once on `items`; an item waits while those under way leave less than its `needs` of `budget`."""

    def __init__(
        self,
        function: bytes,
        items: Sequence[Any],
        processes: int,
        needs: Sequence[int],
        budget: float,
        timeout: float | None,
    ) -> None:
        self._items, self._needs, self._timeout = items, needs, timeout
        self._waiting, self._room, self._running = deque(range(len(items))), budget, 0
        self._changed = threading.Condition()
        self._results: queue.SimpleQueue[tuple[int, Any]] = queue.SimpleQueue()
        self._children = [Child(function, Path.cwd()) for _ in range(processes)]
        self._feeders = [threading.Thread(target=self._feed, args=(child,), daemon=True) for child in self._children]
        for feeder in self._feeders:
            feeder.start()

    def take(self) -> int | None:
        """The number of the next item, once there is room for it; None if none is left. `give` must follow."""
        with self._changed:
            self._changed.wait_for(
                lambda: not self._waiting or not self._running or self._needs[self._waiting[0]] <= self._room
            )
            if not self._waiting:
                return None
            self._running += 1
            self._room -= self._needs[self._waiting[0]]
            return self._waiting.popleft()

    def give(self, number: int, result: Any) -> None:
        """Hand in the result of an item that was taken."""
        with self._changed:
            self._running -= 1
            self._room += self._needs[number]
            self._changed.notify_all()
        self._results.put((number, result))

    def _feed(self, child: Child) -> None:
        try:
            child.start()
            while (number := self.take()) is not None:
                self.give(number, child.call(pack(self._items[number]), self._timeout))
        except Exception as error:
            self._results.put((0, Raised(error)))
        finally:
            child.close()

    def has_result(self) -> bool:
        """Whether `next_result` would return at once."""
        return not self._results.empty()

    def next_result(self) -> tuple[int, Any]:
        """An item's number with its result or `Lost`; what the function raised is raised here."""
        while True:
            with suppress(queue.Empty):  # on Windows an endless wait cannot be interrupted
                number, result = self._results.get(timeout=0.2)
                break
        if isinstance(result, Raised):
            raise result.error
        return number, result

    def close(self) -> None:
        """Stop all processes."""
        with self._changed:
            self._waiting.clear()
            self._changed.notify_all()
        for child in self._children:
            child.close()
        for feeder in self._feeders:
            feeder.join()
