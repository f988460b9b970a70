"""What the benchmarks share: the data's place, timing, and Markdown tables."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

SHARED = Path(__file__).resolve().parents[2] / "shared"
DATA = SHARED / "data"
CRANIOFACIAL = (sys.executable, "-m", "craniofacial")

# A child starts with the peak memory of the process that forked it, so a small one does the forking.
_STOPWATCH = """
import json, os, sys, time
began = time.perf_counter()
_, status, used = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
facts = used.ru_utime + used.ru_stime, time.perf_counter() - began, used.ru_maxrss, os.waitstatus_to_exitcode(status)
open(sys.argv[1], "w").write(json.dumps(facts))
"""


@dataclass(frozen=True)
class Timing:
    """CPU and wall seconds; of a command, also its largest process's peak megabytes, its exit status and output."""

    cpu: float
    wall: float
    megabytes: float = 0.0
    status: int = 0
    output: str = ""


def _cpu_seconds() -> float:
    times = psutil.Process().cpu_times()
    return time.process_time() + float(times.children_user + times.children_system)


def time_call(function: Callable[[], Any], repeats: int = 1) -> Timing:
    """The quickest of some calls in this process."""
    timings = []
    for _ in range(repeats):
        cpu, wall = _cpu_seconds(), time.perf_counter()
        function()
        timings.append(Timing(_cpu_seconds() - cpu, time.perf_counter() - wall))
    return min(timings, key=lambda timing: timing.wall)


def time_command(command: Sequence[Any], allowed: Sequence[int] = (0,)) -> Timing:
    """A whole process with its children, on Linux or macOS. An exit status that is not allowed stops the benchmark."""
    with scratch() as folder:
        words, file = [str(word) for word in command], folder / "timing.json"
        run = subprocess.run([sys.executable, "-S", "-c", _STOPWATCH, file, *words], capture_output=True, text=True)
        cpu, wall, peak, status = json.loads(file.read_text()) if file.exists() else (0, 0, 0, -1)
    if status not in allowed:
        raise SystemExit(f"{' '.join(words)} ended with status {status}:\n{run.stderr[-2000:]}")
    return Timing(cpu, wall, peak / (2**20 if sys.platform == "darwin" else 2**10), status, run.stdout)


@contextmanager
def scratch() -> Iterator[Path]:
    """A temporary folder."""
    with tempfile.TemporaryDirectory(prefix="craniofacial-benchmark-") as folder:
        yield Path(folder)


def make_cohort(folder: Path, count: int, seed: int = 0) -> Path:
    """Simulate scans into `folder`: meshes/, landmarks/ and labels.csv."""
    tool = SHARED / "tools" / "make_cohort.py"
    subprocess.run([sys.executable, tool, folder, "--count", str(count), "--seed", str(seed)], check=True)
    return folder


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{value:,}" if type(value) is int else str(value)


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print a Markdown table, each row as it comes; floats have three digits."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(_cell, row))} |", flush=True)
