"""Progress and messages, on standard error."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from craniofacial.workflows.batch import Outcome

SECONDS_BETWEEN_LOG_LINES = 5.0
SECONDS_BETWEEN_REDRAWS = 0.1
MAX_PROBLEMS_SHOWN = 20


def say(text: str) -> None:
    """Print one line on standard error, without control characters that a file's name may hold."""
    print("".join(c if c.isprintable() or c == "\n" else "?" for c in text), file=sys.stderr, flush=True)


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class _Meter:
    """One line that is redrawn on a terminal, and repeated now and then in a log."""

    def __init__(self) -> None:
        self.on_terminal = sys.stderr.isatty()
        self.shown_at = time.monotonic()
        self.width = 0
        self.done = self.total = self.opened_with = self.first_done = -1
        self.first_at = 0.0

    def __call__(self, done: int, total: int, what: str) -> None:
        now = time.monotonic()
        if total != self.total or done < self.done:  # a new stage; what it found already done says nothing of its pace
            self.total, self.opened_with, self.first_done, self.first_at = total, done, done, now
        elif self.done == self.opened_with < done:  # nor does the first item, which waited for processes to start
            self.first_done, self.first_at = done, now
        self.done = done
        if now - self.shown_at < (SECONDS_BETWEEN_REDRAWS if self.on_terminal else SECONDS_BETWEEN_LOG_LINES):
            return
        self.shown_at = now
        line = f"{done:,}/{total:,}"
        if self.first_done < done < total:
            line += f", {_duration((now - self.first_at) * (total - done) / (done - self.first_done))} left"
        line += f": {what}"
        if self.on_terminal:
            self.draw("".join(filter(str.isprintable, line))[: typer.get_terminal_size().columns - 1])
        else:
            say(line)

    def draw(self, line: str) -> None:
        print(f"{line:{self.width}}", end="\r", file=sys.stderr, flush=True)
        self.width = len(line)


@contextmanager
def show_progress() -> Iterator[Callable[[int, int, str], None]]:
    """A `progress(done, total, what)` function that shows the count and the time left."""
    meter = _Meter()
    try:
        yield meter
    finally:
        if meter.width:
            meter.draw("")


def finish(outcomes: "Sequence[Outcome]") -> None:
    """Print what went wrong and a count, and exit with status 1 unless all was done."""
    problems = [outcome for outcome in outcomes if outcome.status != "done"]
    for outcome in problems[:MAX_PROBLEMS_SHOWN]:
        say(f"{outcome.item.id}: {outcome.status}: {outcome.reason}")
    if len(problems) > MAX_PROBLEMS_SHOWN:
        say(f"... and {len(problems) - MAX_PROBLEMS_SHOWN:,} more.")
    if len(outcomes) > 1:
        counts = Counter(outcome.status for outcome in outcomes)
        reused = sum(outcome.reused for outcome in outcomes)
        summary = ", ".join(f"{counts[status]:,} {status}" for status in sorted(counts))
        say(f"{summary} ({reused:,} kept from an earlier run)." if reused else f"{summary}.")
    if problems:
        raise typer.Exit(1)
