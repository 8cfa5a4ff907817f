"""Speed, accuracy and memory of extraction, beside trafilatura, on the pages labelled English.

Every extractor reads the same WARC files once, file by file in turn, so that none meets a page
twice and all share the machine's load. All languages are kept, because some pages are labelled
English by a wrong `lang` attribute; ours still identifies each page's language.
"""

import json
import runpy
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from operator import truediv
from pathlib import Path

import psutil
from warcio import ArchiveIterator

from autocast.cli.output import print_rows, print_text
from autocast.corpus.extract import extract_warcs
from autocast.corpus.settings import CorpusSettings
from benchmarks.extract_hosts import is_held_aside
from benchmarks.extract_peers import Row, with_resiliparse, with_trafilatura
from benchmarks.extract_worker import cpu_seconds, measure_worker
from benchmarks.targets import Target

PAGES_PER_FILE = 50
WARM_UP_PAGES = 20
REBUILD_PAGES = 780_000_000
LEAST_ROWS = 0.9
"""The share of pages for which an extractor must give a row, or it has not done the work."""

Extractor = Callable[[Path], Iterator[Row]]


def run(data: Path) -> list[Target]:
    folder = data / "news" / "pages"
    gold = [json.loads(line) for line in (folder / "gold.jsonl").read_bytes().splitlines()]
    records = _records(folder)
    english = [row for row in gold if row["language"] == "en"]
    others = [records[row["url"]] for row in gold if row["language"] != "en"]
    with tempfile.TemporaryDirectory() as temporary:
        pages = [records[row["url"]] for row in english]
        rows, seconds = _race(Path(temporary), pages, others[:WARM_UP_PAGES])
        worker = measure_worker(Path(temporary), pages)

    rates = {name: len(pages) / sum(times) for name, times in seconds.items()}
    by_file = map(truediv, seconds["trafilatura"], seconds["autocast"])
    score = runpy.run_path(str(data.parent / "tools" / "score_extraction.py"))["score"]
    groups = {
        "tuning": [row for row in english if not is_held_aside(row["url"])],
        "held aside": [row for row in english if is_held_aside(row["url"])],
    }
    scores = {(name, group): score(groups[group], rows[name]) for name in rows for group in groups}
    figures = ("f1", "precision", "recall", "exact", "early_2d", "title")
    print_rows(
        [
            {"extractor": name, "pages/CPU-s": f"{rates[name]:.0f}", "sites": group}
            | {"bodies": found["body_n"], "dates": found["date_n"]}
            | {figure: f"{found[figure]:.3f}" for figure in figures}
            for (name, group), found in scores.items()
        ],
        as_json=False,
    )
    core_days = REBUILD_PAGES / worker.pages_per_cpu_second / 86_400
    # A few pages that are very slow for trafilatura raise the overall ratio.
    print_text(f"\nSpeed over trafilatura on the median file: {statistics.median(by_file):.1f}")
    print_text(
        f"A worker and its parser staged {worker.pages:,} pages (the same {len(pages)} repeated "
        f"to 1 GB) at {worker.pages_per_cpu_second:.0f} per CPU-second.\n"
    )
    ours = scores["autocast", "held aside"]
    return [
        Target("speed over trafilatura", rates["autocast"] / rates["trafilatura"], at_least=10),
        Target("body F1, held-aside sites", ours["f1"], at_least=0.945),
        Target("date exact, held-aside sites", ours["exact"], at_least=0.93),
        Target("date two or more days early, held-aside sites", ours["early_2d"], at_most=0.015),
        Target("peak MB of a worker and its parser", worker.peak_megabytes, at_most=500),
        Target("core-days for 780 million such pages", core_days, at_most=21),
    ]


def _records(folder: Path) -> dict[str, bytes]:
    """Each response's gzip member, by URL."""
    members = {}
    for path in sorted(folder.rglob("*.warc.gz")):
        content = path.read_bytes()
        with path.open("rb") as file:
            for record in (records := ArchiveIterator(file)):
                if record.rec_type == "response":
                    start, length = records.get_record_offset(), records.get_record_length()
                    members[record.rec_headers["WARC-Target-URI"]] = content[start : start + length]
    return members


def _cpu_seconds(children: list[psutil.Process]) -> float:
    """With those of the child process in which ours parses any page that might be slow."""
    return time.process_time() + sum(map(cpu_seconds, children))


def _with_autocast(settings: CorpusSettings, path: Path) -> Iterator[Row]:
    return extract_warcs([path], settings)


def _race(
    folder: Path, pages: list[bytes], warm_up: list[bytes]
) -> tuple[dict[str, list[Row]], dict[str, list[float]]]:
    """Each extractor's rows, and its CPU-seconds on each file."""
    extractors: dict[str, Extractor] = {
        "autocast": partial(_with_autocast, CorpusSettings.load(languages="all")),
        "trafilatura": with_trafilatura,
        "resiliparse": with_resiliparse,
        "autocast, newspaper": partial(
            _with_autocast, CorpusSettings.load(languages="all", extractor="newspaper")
        ),
    }
    path = folder / "pages.warc.gz"
    path.write_bytes(b"".join(warm_up))
    for extract in extractors.values():
        list(extract(path))
    children = psutil.Process().children()
    rows: dict[str, list[Row]] = defaultdict(list)
    seconds: dict[str, list[float]] = defaultdict(list)
    for first in range(0, len(pages), PAGES_PER_FILE):
        path.write_bytes(b"".join(pages[first : first + PAGES_PER_FILE]))
        for name, extract in extractors.items():
            started = _cpu_seconds(children)
            rows[name] += extract(path)
            seconds[name].append(_cpu_seconds(children) - started)
    for name, found in rows.items():
        if sum(bool(row["text"]) for row in found) < LEAST_ROWS * len(pages):
            raise RuntimeError(f"{name} gave text for too few of the {len(pages)} pages.")
    return rows, seconds
