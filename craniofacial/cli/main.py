"""The `craniofacial` command: finds the subcommand, and loads only that."""

import io
import os
import sys

from craniofacial import __version__
from craniofacial.errors import Refusal
from craniofacial.workflows.threads import BLAS_THREAD_VARIABLES

# Each is a typer function of that name in cli/<name>.py.
COMMANDS = {
    "demo": "Run all three jobs on simulated heads, and write a page of pictures.",
    "extract": "Find the face on each scan and measure its pseudo-landmarks.",
    "correct": "Override a scan's points or plane, or exclude it, for extract.",
    "train": "Train and cross-validate a sparse classifier on shapes.",
    "predict": "Classify shapes or scans with a trained model.",
    "compare": "Compare every way of describing a face on one cohort.",
    "similar": "Rank a cohort by likeness to one head.",
    "cluster": "Group a cohort by shape.",
    "convert": "Convert shapes between CSV, TPS, MorphoJ text and landmark files.",
    "deface": "Remove the face from head volumes, and no more.",
    "audit": "Say of each volume whether a face remains.",
    "train-detector": "Train the Gabor feature detector on your own annotated volumes.",
}
# Their matrices are small, so BLAS threads would only spin; and one scan must give the bits that it gives in a batch.
ONE_THREAD = ("extract", "correct", "predict", "convert", "deface", "audit")
FAILED, WRONG_USAGE = 1, 2


def _usage() -> str:
    width = max(map(len, COMMANDS))
    return "\n".join(
        [
            "Usage: craniofacial COMMAND [ARGUMENTS]...",
            "\n  Pseudo-landmarks, sparse classifiers and minimal defacing for head scans.",
            "\nCommands:",
            *(f"  {name:{width}}  {summary}" for name, summary in COMMANDS.items()),
            "\nOptions:\n  --version   Show the version.\n  -h, --help  Show this, or after a command, its options.",
            "\nExit status: 0 all done, 1 an input failed or was refused, 2 wrong usage.",
        ]
    )


def _run(name: str, arguments: list[str]) -> int:
    from importlib import import_module

    from craniofacial.cli.command import run_command

    if name in ONE_THREAD and "numpy" not in sys.modules:
        os.environ.update(dict.fromkeys(BLAS_THREAD_VARIABLES, "1"))
    function = name.replace("-", "_")
    return run_command(name, getattr(import_module(f"craniofacial.cli.{function}"), function), arguments)


def main(arguments: list[str] | None = None) -> int:
    """Run a command line, by default the process's own, and return its exit status."""
    name, *rest = (sys.argv[1:] if arguments is None else arguments) or [""]
    if name in ("-h", "--help", "--version"):
        print(f"craniofacial {__version__}" if name == "--version" else _usage())
        return 0
    if name not in COMMANDS:
        from difflib import get_close_matches

        guess = "".join(f" Did you mean {match}?" for match in get_close_matches(name, COMMANDS, n=1))
        print(f"No such command: {name}.{guess} See craniofacial --help." if name else _usage(), file=sys.stderr)
        return WRONG_USAGE
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows cannot hold every name
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _run(name, rest)
    except Refusal as refusal:
        message = str(refusal)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}." if error.filename else str(error)
    except MemoryError:
        message = "There is not enough memory for this job."
    print("Error:", "".join(c if c.isprintable() else " " for c in message), file=sys.stderr)
    return FAILED
