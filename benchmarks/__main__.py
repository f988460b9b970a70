"""Rerun every benchmark, one after another: `python -m benchmarks [speed | accuracy | NAME ...]`."""

import argparse
import subprocess
import sys
import time
from pathlib import Path


def available() -> list[str]:
    """The modules here that run as programs, those that measure speed first."""
    files = (path for path in Path(__file__).parent.glob("[!_]*.py") if '"__main__"' in path.read_text("utf-8"))
    return sorted((path.stem for path in files), key=lambda name: (not name.endswith("_speed"), name))


def main() -> int:
    names = available()
    speed = [name for name in names if name.endswith("_speed")]
    groups = {"speed": speed, "accuracy": [name for name in names if name not in speed]}
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__, epilog=f"Names: {', '.join(names)}.")
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="speed needs an idle machine; accuracy is all the rest"
    )
    chosen = [name for word in parser.parse_args().names for name in groups.get(word, [word])] or names
    if unknown := set(chosen) - set(names):
        parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")
    failed = []
    for name in chosen:
        print(f"\n## {name}", flush=True)
        began = time.perf_counter()
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], cwd=Path(__file__).parents[1]).returncode:
            failed.append(name)
        print(f"\n({time.perf_counter() - began:,.0f} s)", flush=True)
    if failed:
        print(f"\nFailed: {', '.join(failed)}", file=sys.stderr)
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
