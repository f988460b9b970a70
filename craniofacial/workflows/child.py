"""A child process that calls one function on item after item, and the parent's handle on it.

It is a plain subprocess on pipes: `multiprocessing` would import the user's script again, which fails in Slicer
and in scripts without a main guard.
"""

import faulthandler
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from craniofacial.workflows.threads import THREAD_VARIABLES

_READY = b"craniofacial child ready\n"
_PIPE_ENDED = (EOFError, OSError, ValueError)  # the last, if another thread has closed it
# Or glibc hands each large array back to the system, and the next scan pays for the pages again: a tenth of extract.
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**28)}

_answers: list[IO[bytes]] = []  # in a child, its pipe to the parent
_answering = threading.Lock()


@dataclass(frozen=True)
class Lost:
    """In place of a result: the process ended before it had one."""

    reason: str


@dataclass(frozen=True)
class Raised:
    """In place of a result: the function raised this."""

    error: BaseException


@dataclass(frozen=True)
class _Told:
    value: Any


def _send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(8, "little"))
    pipe.write(message)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> bytes:
    size = int.from_bytes(pipe.read(8), "little")
    message = pipe.read(size)
    if not message or len(message) < size:
        raise EOFError
    return message


def pack(value: Any) -> bytes:
    """A function or an item as a child reads it; functions of the user's script or console travel too."""
    import cloudpickle

    return cloudpickle.dumps(value)


def start_python(arguments: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
    """Start this Python, able to import all that this process can, with no console window. Options are `Popen`'s."""
    home, folders = str(Path(__file__).parents[2]), [str(Path(entry).absolute()) for entry in sys.path]
    search = os.pathsep.join(folders if home in folders else [home, *folders])
    options["env"] = {**options.get("env", os.environ), "PYTHONPATH": search, "PYTHONSAFEPATH": "1"}
    return subprocess.Popen(
        [sys.executable, *arguments], creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0), **options
    )


def tell(value: Any) -> None:
    """In a child, from any thread: pass a value, such as progress, to the `on_told` of the call under way."""
    _answer(pack(_Told(value)))


def _answer(message: bytes) -> None:
    with _answering:
        _send(_answers[0], message)


class Child:
    """Runs a packed function in a process of its own, which is started again after a crash.

    One thread calls it; any may close it.
    """

    def __init__(self, function: bytes, folder: Path) -> None:
        self._function, self._folder = function, folder
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False

    def start(self) -> None:
        """Wait until the process has loaded the function."""
        if self._process or self._closed:
            return
        self._process = process = start_python(
            ["-m", "craniofacial.workflows.serve"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=self._folder,
            env=_KEEP_FREED_MEMORY | dict(os.environ) | dict.fromkeys(THREAD_VARIABLES, "1"),
        )
        assert process.stdin and process.stdout
        try:
            any(line.endswith(_READY) for line in process.stdout)  # a launcher may print first
            _send(process.stdin, self._function)
            loaded = pickle.loads(_receive(process.stdout))
        except _PIPE_ENDED:
            loaded = Raised(OSError(f"A worker process could not be started (exit status {self._end()})."))
        if self._closed or loaded:
            self._end()
        if loaded and not self._closed:
            raise loaded.error

    def call(self, item: bytes, timeout: float | None, on_told: Callable[[Any], None] | None = None) -> Any:
        """The function's result for a packed item, or `Raised`, or `Lost`."""
        if (process := self._process) and process.poll() is not None:
            self._end()
        self.start()
        process, began = self._process, time.monotonic()
        if not (process and process.stdin and process.stdout):
            return Lost("The run was stopped.")
        with suppress(*_PIPE_ENDED):  # the answer's absence tells of it below
            _send(process.stdin, pickle.dumps((item, timeout)))
        while True:
            try:
                message = _receive(process.stdout)
            except _PIPE_ENDED:
                break
            if not isinstance(answer := pickle.loads(message), _Told):
                return answer
            if on_told:
                on_told(answer.value)
        status = self._end()
        if self._closed:
            return Lost("The run was stopped.")
        if timeout and time.monotonic() - began >= timeout:
            return Lost(f"It took more than {timeout:g} s and was stopped; --timeout allows more.")
        if status == -9:
            return Lost("Its process was killed, most likely for lack of memory.")
        return Lost(f"Its process crashed (exit status {status}); the file may be damaged.")

    def _end(self) -> int | None:
        process, self._process = self._process, None
        if not (process and process.stdin and process.stdout):
            return None
        with suppress(OSError):
            process.stdin.close()  # which also ends a Python behind a launcher, such as Slicer's
        try:
            process.wait(timeout=1)
        except subprocess.TimeoutExpired:
            process.kill()
        process.stdout.close()
        return process.wait()

    def close(self) -> None:
        """End the process, whatever it is doing."""
        self._closed = True
        self._end()


def _listen(pipe: IO[bytes], inbox: "queue.SimpleQueue[bytes]") -> None:
    with suppress(EOFError, OSError):
        while True:
            inbox.put(_receive(pipe))
    os._exit(0)  # the parent is done or dead: write nothing more


def serve() -> None:
    """The child's side."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)  # on Windows, loading a library can block while a thread reads standard input
    os.dup2(2, 1)  # what libraries print must not enter the pipe
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    answers.write(_READY)
    answers.flush()
    _answers.append(answers)
    try:
        function = pickle.loads(inbox.get())
        _answer(pack(None))
    except Exception as error:
        _answer(pack(Raised(error)))
    while True:
        item, timeout = pickle.loads(inbox.get())
        if timeout:  # this watchdog needs no interpreter lock, so it also ends a hang in compiled code
            faulthandler.dump_traceback_later(timeout, exit=True, file=nowhere)
        try:
            answer = pack(function(pickle.loads(item)))
        except Exception as error:
            answer = pack(Raised(error))
        faulthandler.cancel_dump_traceback_later()
        _answer(answer)
