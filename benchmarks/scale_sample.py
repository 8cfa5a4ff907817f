"""A small synthetic crawl in which the order of work could matter, and a build of it.

Each day has two files, the second of which runs into the next day. Some pages come again on
later days, so a file that arrives late turns articles that were kept into duplicates.
"""

import gzip
import io
import os
import random
import shutil
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from warcio.archiveiterator import ArchiveIterator
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from autocast.common.days import start_of
from autocast.common.schemas import ARTICLES, CROWD, QUESTIONS, RETRIEVED
from autocast.common.store import Store
from autocast.common.work import Report, Runner, run_here
from autocast.corpus.build import build_days
from autocast.corpus.settings import CorpusSettings
from autocast.index.retrieval import retrieve
from autocast.index.shards import build_shards
from autocast.pipeline.sample import write_sample
from autocast.questions.imports import import_questions

PAGES_DAY = "2020-01-14"

_PAGES_A_FILE = 4
_SHARE_REPEATED = 0.3


@dataclass(frozen=True)
class Crawl:
    """`files` are relative to `source`, oldest first."""

    source: Path
    files: list[Path]
    days: list[date]
    questions: Path

    def mirror(self, folder: Path, files: list[Path]) -> Path:
        """A source that has only these files so far."""
        for file in files:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(self.source / file, folder / file)
        return folder


def write_crawl(folder: Path, first: date, length: int) -> Crawl:
    """Its questions are open from 1 to 20 March 2020."""
    sample, draw = write_sample(folder / "sample"), random.Random(0)
    originals = []
    for path in sorted(sample.source.rglob("*.warc.gz")):
        with path.open("rb") as file:
            originals += [record.content_stream().read() for record in ArchiveIterator(file)]
    pages: list[bytes] = []
    files = []
    for number in range(2 * length):
        opened = start_of(first) + timedelta(hours=3 + 12 * number)
        files.append(Path(f"crawl-data/CC-NEWS/{opened:%Y/%m/CC-NEWS-%Y%m%d%H%M%S}-00000.warc.gz"))
        (path := folder / "source" / files[-1]).parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            writer = WARCWriter(file)
            for place in range(_PAGES_A_FILE):
                fresh = draw.choice(originals).replace(b"<p>", b"<p>Edition %d. " % len(pages), 1)
                is_repeat = pages and draw.random() < _SHARE_REPEATED
                pages.append(draw.choice(pages) if is_repeat else fresh)
                crawled_at = opened + timedelta(hours=3.5 * place)
                record = writer.create_warc_record(
                    f"https://gazette.example/{len(pages)}",
                    "response",
                    io.BytesIO(pages[-1]),
                    http_headers=StatusAndHeaders(
                        "200 OK", [("Content-Type", "text/html")], "HTTP/1.1"
                    ),
                    warc_headers_dict={"WARC-Date": f"{crawled_at:%Y-%m-%dT%H:%M:%SZ}"},
                )
                writer.write_record(record)
    write_listings(folder / "source", map(str, files))
    days = [first + timedelta(offset) for offset in range(length)]
    return Crawl(folder / "source", files, days, sample.questions)


def write_repeated_pages(data: Path, source: Path, files: int, copies: int) -> Path:
    """A source whose files each hold that many copies of the real pages of `PAGES_DAY`."""
    pages = min((data / "news/pages").rglob(f"CC-NEWS-{PAGES_DAY.replace('-', '')}*"))
    (month := source / pages.parent.relative_to(data / "news/pages")).mkdir(parents=True)
    first, *others = (month / pages.name.replace("-00000", f"-{n:05}") for n in range(files))
    with first.open("wb") as file:
        file.writelines([pages.read_bytes()] * copies)
        os.fsync(file.fileno())
    for other in others:
        other.hardlink_to(first)
    return source


def write_listings(source: Path, paths: Iterable[str]) -> None:
    months = defaultdict(list)
    for path in paths:
        months[(source / path).parent].append(path)
    for month, listed in months.items():
        month.mkdir(parents=True, exist_ok=True)
        (month / "warc.paths.gz").write_bytes(gzip.compress("\n".join(listed).encode()))


def build(
    store: Store, crawl: Crawl, source: Path | None = None, runner: Runner = run_here
) -> list[Report]:
    """Every stage, as `autocast rebuild` runs them."""
    settings = CorpusSettings.load(source=str(source or crawl.source))
    return [
        *build_days(store, crawl.days, settings, runner),
        *import_questions(store, [crawl.questions]),
        build_shards(store, runner),
        retrieve(store, runner),
    ]


def all_rows(store: Store) -> dict[str, list[dict[str, Any]]]:
    """What a user's own query over the store's files would find, by file."""
    paths = [QUESTIONS.path, CROWD.path]
    for table in (ARTICLES, RETRIEVED):
        for day in store.names(table.folder):
            folder = f"{table.folder}/{day}"
            paths += [f"{folder}/{name}" for name in store.names(folder)]
    return {path: store.read_table(path).to_pylist() for path in paths}
