"""Freeze a synthetic store as this version writes it: `python -m tests.pipeline.freeze`.

Run it for each release of Autocast. The archive of a version that is out is never made again.
"""

import json
import shutil
import tarfile
import tempfile
import tomllib
from pathlib import Path

from autocast.common.store import Store
from autocast.common.work import raise_failures
from autocast.corpus.build import build_corpus
from autocast.corpus.imports import import_articles
from autocast.corpus.settings import CorpusSettings
from autocast.index.retrieval import retrieve
from autocast.index.search import search
from autocast.index.shards import build_shards
from autocast.models.evaluation import evaluate
from autocast.pipeline.releasing import create_release
from autocast.pipeline.sample import write_sample
from autocast.pipeline.takedown import take_down
from autocast.questions.imports import import_questions
from autocast.questions.negation.saved import OVERRIDES, update_entries
from tests.support import REPOSITORY
from tests.synthetic import on

ARCHIVES = Path(__file__).with_name("frozen")
FIRST_DAY, LAST_DAY, CUTOFF = on("2020-03-01"), on("2020-03-20"), on("2020-03-13")
RELEASES = {"plain": {}, "contest": {"hold_back": True, "include_text": True}}
IMPORTED = "url,text,date\nhttps://wire.example/kites,Kites were flown in Verrow.,2020-03-02\n"


def build(store, inputs):
    """Every stage up to retrieval. `inputs` holds the sample and one table of articles."""
    reports = [
        *build_corpus(store, FIRST_DAY, LAST_DAY, CorpusSettings(source=str(inputs))),
        *import_articles(store, [inputs / "articles.csv"], trust_claimed_dates=True),
        *import_questions(store, [inputs / "posts.json"]),
        build_shards(store),
        retrieve(store),
    ]
    raise_failures(reports)
    return reports


def hits(store):
    return {hit.article_id: hit.score for hit in search(store, "airship ferry", CUTOFF)}


def baseline_scores(store):
    return {
        f"{name} {row['view']} {row['model']} {column}": row[column]
        for name in RELEASES
        for row in evaluate(store, name)
        for column in ("forecasts", "brier", "num")
    }


def fill(folder):
    store, inputs = Store(folder / "store"), write_sample(folder / "inputs").source
    (inputs / "articles.csv").write_text(IMPORTED)
    asked = "Will the Ossery airship ferry carry passengers before 12 March 2020?"
    update_entries(store, OVERRIDES, {asked: {"negated": asked.replace("carry", "carry no")}})
    build(store, inputs)
    raise_failures(take_down(store, ["https://gazette.example/news/9000002-1"]))
    for name, options in RELEASES.items():
        create_release(store, name, CUTOFF, **options)
    shutil.rmtree(folder / "store/locks")
    results = {"hits": hits(store), "scores": baseline_scores(store)}
    (folder / "results.json").write_text(json.dumps(results))


def freeze():
    version = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["version"]
    with tempfile.TemporaryDirectory() as scratch:
        fill(folder := Path(scratch))
        with tarfile.open(ARCHIVES / f"{version}.tar.xz", "w:xz") as archive:
            for file in sorted(filter(Path.is_file, folder.rglob("*"))):
                assert scratch.encode() not in file.read_bytes(), f"{file} names this machine"
                # A bare header has no owner and no time.
                header = tarfile.TarInfo(file.relative_to(folder).as_posix())
                header.size = file.stat().st_size
                with file.open("rb") as content:
                    archive.addfile(header, content)


if __name__ == "__main__":
    freeze()
