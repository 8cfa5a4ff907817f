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
    "questions",
    "negate",
    "published_split",
    "intervals",
    "proficiency",
    "scale",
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
    arguments = parser.parse_args()
    _restart_with_peers()
    targets = importlib.import_module(f"benchmarks.{arguments.name}").run(arguments.data)
    print_targets(targets)
    sys.exit(0 if all(target.is_met for target in targets) else 1)


if __name__ == "__main__":
    main()
