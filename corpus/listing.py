"""Which WARC files hold the pages that were crawled on given days."""

import gzip
import re
import zlib
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date
from pathlib import PurePosixPath

import pyarrow.fs as arrow_fs

from autocast.common.days import ONE_DAY
from autocast.common.errors import AutocastError
from autocast.corpus.download import AbsentError, download, is_http, open_folder, shown
from autocast.corpus.settings import CorpusSettings

_FOLDER = "crawl-data/CC-NEWS"
_FAILURES_BEFORE_GIVING_UP = 3
# No folder name has a dot, so a listing cannot point outside its source.
_WARC_PATH = re.compile(r"(?:[\w-]+/)*CC-NEWS-(\d{8})\d{6}-\d+\.warc(?:\.gz)?")


@dataclass
class Listing:
    """`failed` and `absent` name months as YYYY-MM."""

    paths: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    absent: list[str] = field(default_factory=list)


def list_days(settings: CorpusSettings, days: Collection[date]) -> Listing:
    _check_source(settings.source)
    wanted = {opened for day in days for opened in opening_days(day)}
    listing = Listing()
    failures_in_a_row = 0
    for month in sorted({month_of(day) for day in wanted}):
        if failures_in_a_row == _FAILURES_BEFORE_GIVING_UP:
            listing.failed[month] = "not tried, because the source seems to be down; run it again"
            continue
        try:
            paths = _list_month(settings, f"{_FOLDER}/{month.replace('-', '/')}")
            listing.paths += sorted({path for path in paths if opened_on(path) in wanted})
        except AbsentError:
            listing.absent.append(month)
        except AutocastError as error:
            listing.failed[month] = str(error)
        failures_in_a_row = failures_in_a_row + 1 if month in listing.failed else 0
    return listing


def opening_days(day: date) -> tuple[date, date]:
    """A file is named for when it was opened, and stays open for up to 24 hours."""
    return max(day, date.min + ONE_DAY) - ONE_DAY, day


def month_of(day: date) -> str:
    return day.isoformat()[:7]


def opened_on(path: str) -> date:
    match = _WARC_PATH.fullmatch(path)
    if match is None:
        raise ValueError(f"{path[:200]!r} is not the path of a CC-NEWS file")
    return date.fromisoformat(match[1])


def _check_source(source: str) -> None:
    if is_http(source):
        return
    try:
        filesystem, base = open_folder(source)
        found = filesystem.get_file_info(f"{base}/{_FOLDER}").type
    except (OSError, ValueError) as error:
        raise AutocastError(
            f"The source {shown(source)} cannot be read: {error}. S3 needs AWS credentials."
        ) from None
    if found != arrow_fs.FileType.Directory:
        raise AutocastError(
            f"The source {shown(source)} has no folder {_FOLDER}. "
            "Give a folder or an address that is laid out like Common Crawl's server."
        )


def _list_month(settings: CorpusSettings, folder: str) -> list[str]:
    try:
        packed = b"".join(download(settings, f"{folder}/warc.paths.gz"))
    except AbsentError:
        # A copy of some of the files is as good a source without the listing.
        if paths := _files_in(settings.source, folder):
            return paths
        raise
    try:
        if not packed:
            raise EOFError("it is empty")
        lines = gzip.decompress(packed).decode("utf-8-sig").split()
        paths = [line for line in lines if PurePosixPath(line).name != "warc.paths.gz"]
        for path in paths:
            opened_on(path)
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise AutocastError(
            f"{shown(settings.source)}/{folder}/warc.paths.gz is not a gzipped list of files "
            f"({error}); check the source and run it again"
        ) from None
    return paths


def _files_in(source: str, folder: str) -> list[str]:
    if is_http(source):
        return []
    filesystem, base = open_folder(source)
    files = filesystem.get_file_info(
        arrow_fs.FileSelector(f"{base}/{folder}", allow_not_found=True)
    )
    return [f"{folder}/{file.base_name}" for file in files if _WARC_PATH.fullmatch(file.base_name)]
