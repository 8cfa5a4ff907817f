"""`python -m benchmarks NAME DATA_FOLDER`: run one benchmark; exit 1 if it misses a target."""

import argparse
import importlib
import os
import sys
from pathlib import Path

from benchmarks.targets import print_targets

NAMES = (
    "extract",
    "corpus",
    "index",
    "search",
    "rerank",
    "train",
    "presets",
    "questions",
    "negate",
    "published_split",
    "intervals",
    "proficiency",
    "scale",
    "commands",
)


def _restart_with_peers() -> None:
    """A plain `uv run` leaves out the peers and the extras, which only benchmarks need."""
    if uv := os.environ.pop("UV", None):
        run = [uv, "run", "--all-extras", "--group", "benchmarks", "env", "-u", "UV"]
        os.execv(uv, [*run, "python", "-m", "benchmarks", *sys.argv[1:]])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("name", choices=NAMES)
    parser.add_argument("data", type=Path, help="the folder that holds news/ and questions/")
    parser.add_argument("only", nargs="*", help='for commands: which to time, as in "index build"')
    arguments = parser.parse_args()
    if arguments.only and arguments.name != "commands":
        parser.error(f"{arguments.name} runs only as a whole")
    _restart_with_peers()
    benchmark = importlib.import_module(f"benchmarks.{arguments.name}")
    targets = benchmark.run(arguments.data, *arguments.only)
    print_targets(targets)
    sys.exit(0 if all(target.is_met for target in targets) else 1)


if __name__ == "__main__":
    main()
