"""A synthetic crawl: fictional pages in WARC files laid out like Common Crawl's server."""

import gzip
import random
from datetime import date
from pathlib import Path

from autocast.common.schemas import ARTICLES
from autocast.corpus.build import build_corpus
from autocast.corpus.settings import CorpusSettings

PLACES = ["Alderby", "Brackwater", "Corvale", "Dunmere", "Eastmarch", "Fallowgate", "Greyholm"]
THINGS = ["harbour", "library", "railway", "market", "reservoir", "hospital", "observatory"]


def story(name):
    """The paragraphs of a story, each of which has its name in it."""
    choose = random.Random(name).choice
    return [
        f"The council of {place} said on Monday that the new {choose(THINGS)}, which is "
        f"known as {name}, would open in the spring, and that the people who live near the old "
        f"{choose(THINGS)} would be asked for their views before any of the work was begun."
        for place in PLACES[:5]
    ]


def page(name):
    body = "".join(f"<p>{paragraph}</p>" for paragraph in story(name))
    return (
        f'<!doctype html><html lang="en"><head><title>Council plans {name}</title></head><body>'
        f"<article><h1>Council plans {name}</h1>{body}</article></body></html>"
    ).encode()


def record(block, url, time, kind="response", length=None):
    header = (
        f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Date: {time}\r\nWARC-Target-URI: {url}\r\n"
        f"Content-Length: {len(block) if length is None else length}\r\n\r\n"
    )
    return header.encode() + block + b"\r\n\r\n"


def url_of(name, host="news.example"):
    return f"https://{host}/2020/council-plans-{name}"


def response(name, time="2020-03-01T12:00:00Z", *, url=None, head=None, body=None, length=None):
    head = head or "HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8"
    block = f"{head}\r\n\r\n".encode() + (page(name) if body is None else body)
    time = time if "T" in time else f"{time}T12:00:00Z"
    return record(block, url or url_of(name), time, length=length)


def pack(records):
    return b"".join(gzip.compress(each, 1, mtime=0) for each in records)


def publish(source, opened, records, number=0):
    """Add a file, given as records or as bytes, to its month's listing."""
    folder = Path(source, "crawl-data/CC-NEWS", opened[:4], opened[5:7])
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / f"CC-NEWS-{opened.replace('-', '')}010000-{number:05}.warc.gz"
    file.write_bytes(records if isinstance(records, bytes) else pack(records))
    paths = [str(each.relative_to(source)) for each in sorted(folder.glob("*.warc.gz"))]
    (folder / "warc.paths.gz").write_bytes(gzip.compress("\n".join(paths).encode()))
    return file


def build(store, source, first, last=None, **settings):
    settings = {"retry_pause_seconds": 0.001, "download_retries": 3} | settings
    first, last = date.fromisoformat(first), date.fromisoformat(last or first)
    return build_corpus(store, first, last, CorpusSettings.load(source=str(source), **settings))


def rows_of(store):
    days = ARTICLES.digests(store)
    return [row for day in days for row in ARTICLES.read(store, day).to_pylist()]


def stored(store):
    """Each article's day and name."""
    return sorted((str(row["day"]), row["url"].rpartition("-")[2]) for row in rows_of(store))


def staged_files(store):
    return list(Path(store.root, "staging").rglob("*.parquet"))
