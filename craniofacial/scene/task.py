"""Work that is written once and run either blocking (the console) or a little at a time (the panels).

A job on the scene is a generator. It reads its nodes, yields each long call, gets that call's result back from
a child process, and writes its nodes. Calls and results travel through pipes, so no face is written to a file.

    def steps(model):
        face = yield partial(find_face, Source(model).surface())
        return show(face)
"""

import queue
import threading
import traceback
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any, Generic, TypeVar

from craniofacial.errors import Refusal
from craniofacial.workflows.child import Child, Lost, Raised, pack, tell

T = TypeVar("T")
Steps = Generator[Callable[[], Any], Any, T]

_idle: list[Child] = []  # one child is kept, so that only the first call pays for its imports


def report_progress(done: int, total: int, what: str) -> None:
    """The `progress` argument for the library's functions, when they run in the child."""
    tell((done, total, what))


def _in_child(call: Callable[[], T]) -> T:
    try:
        return call()
    except MemoryError:
        raise Refusal("There is not enough memory for this job.") from None
    except Exception as error:
        if not isinstance(error, Refusal):  # pickling drops the traceback, which a report of the fault needs
            error.add_note(f"In the child process:\n{traceback.format_exc()}")
        raise


class Task(Generic[T]):
    """A running job. `result` is set once `poll` has returned True."""

    result: T

    def __init__(self, steps: Steps[T]) -> None:
        self.progress = (0, 0, "")
        self._steps = steps
        self._answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._child: Child | None = None
        self._resume(steps.send, None)

    def poll(self, seconds: float) -> bool:
        """Wait up to this long for the child. True when the job is done; its errors are raised here.

        The wait matters: Slicer's event loop holds Python's lock, so only now can a thread serve the pipes.
        """
        if self._child is None:
            return True
        try:
            answer = self._answers.get(timeout=seconds)
        except queue.Empty:
            return False
        stop_idle_child()
        _idle.append(self._child)
        self._child = None
        if isinstance(answer, Lost):
            answer = Raised(Refusal(f"The work was not finished. {answer.reason}"))
        if isinstance(answer, Raised):
            self._resume(self._steps.throw, answer.error)
        else:
            self._resume(self._steps.send, answer)
        return self._child is None

    def cancel(self) -> None:
        """End the child, whatever it is doing, and with it any processes that it started."""
        child, self._child = self._child, None
        if child is not None:
            child.close()
        self._steps.close()

    def _resume(self, method: Callable[[Any], Callable[[], Any]], value: Any) -> None:
        try:
            call = pack(method(value))  # a copy, so the scene may change from here on
        except StopIteration as end:
            self.result = end.value
            return
        self._child = _idle.pop() if _idle else Child(pack(_in_child), Path.cwd())
        threading.Thread(target=self._call, args=(self._child, call), daemon=True).start()

    def _call(self, child: Child, call: bytes) -> None:
        try:
            self._answers.put(child.call(call, None, lambda told: setattr(self, "progress", told)))
        except Exception as error:
            self._answers.put(Raised(error))


def run(steps: Steps[T]) -> T:
    """Do a job and wait for its result."""
    task = Task(steps)
    try:
        while not task.poll(0.5):
            pass
    finally:
        task.cancel()
    return task.result


def stop_idle_child() -> None:
    """Free the memory of the child that is kept between jobs."""
    while _idle:
        _idle.pop().close()
