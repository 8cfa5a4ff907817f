"""The files that the examples name. All of them are synthetic."""

import gzip
import json
import shutil
import string
import tarfile
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
from warcio.archiveiterator import ArchiveIterator

from autocast.common.extras import has_extra
from autocast.corpus.extract import Tally, extract_warcs
from autocast.corpus.settings import CorpusSettings
from autocast.models.intervals.sample import write_quantities
from benchmarks.scale_sample import write_crawl
from tests.models.proficiency.simulation import read_csv, simulate, write_csv, write_study
from tests.questions.sources import FERRY, NO_FERRY, legacy, post, released


def write_inputs(folder, sample):
    _write_news(folder, sample)
    _write_questions(folder, sample)
    _write_quantities(folder)
    _write_study(folder)
    if has_extra("models"):
        _write_reranker(folder / "reranker")


def _put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def _write_news(folder, sample):
    """The source has the sample's March 2020, and the last two days for a refresh to find."""
    recent = write_crawl(folder / "recent", datetime.now(UTC).date() - timedelta(days=2), 2)
    for source in (sample.source, recent.source):
        shutil.copytree(
            source / "crawl-data", folder / "DATA/news/pages/crawl-data", dirs_exist_ok=True
        )
    shutil.rmtree(folder / "recent")
    warcs = sorted(sample.source.rglob("*.warc.gz"))
    shutil.copy(warcs[0], folder / "FILE.warc.gz")
    with warcs[0].open("rb") as file:
        (folder / "page.html").write_bytes(next(ArchiveIterator(file)).content_stream().read())
    rows = list(extract_warcs(warcs, CorpusSettings(), Tally()))
    (folder / "DATA/news/articles").mkdir()
    pq.write_table(pa.Table.from_pylist(rows), folder / "DATA/news/articles/claimed.parquet")
    elsewhere = [
        {"url": url, "text": f"The harbour strike goes on, says {url}.", "crawled_at": "2020-03-01"}
        for url in ("https://news.example/strike", "https://wire.example/2020/story")
    ]
    pq.write_table(pa.Table.from_pylist(elsewhere[:1]), folder / "articles.parquet")
    _put(folder / "articles/wire.json", elsewhere[1:])


def _write_questions(folder, sample):
    _put(folder / "converted/posts.json", sample.questions.read_text())
    _put(
        folder / "exports/posts.json",
        {"results": [post(), {"id": 2, "title": "", "notebook": {"id": 1}}]},
    )
    _put(folder / "autocast_questions.json", [released()])
    _put(folder / "negated_tf_questions.json", [released(question=NO_FERRY, answer="no")])
    _put(folder / "DATA/questions/autocast/full.json", [released()])
    _put(folder / "DATA/questions/metaculus_legacy/api2.json", [legacy()])
    _put(folder / "done.csv", f"original,negated\n{FERRY},{NO_FERRY}\n")
    _put(folder / "texts.txt", "Will the ferry sail before March?\n")


def _write_quantities(folder):
    write_quantities(folder / "quiz.csv")
    problem = {"question": "How many oars have 3 boats?", "answer": "3 * 2 = 6\n#### 6"}
    _put(folder / "gsm8k/train.jsonl", problem)
    for name in ("train-v1.1.json", "dev-v1.1.json", "train.jsonl", "test.jsonl"):
        _put(folder / "publisher" / name, problem)
    for name in ("data.tar", "triviaqa-unfiltered.tar.gz"):
        with tarfile.open(folder / "publisher" / name, "w") as archive:
            archive.add(folder / "quiz.csv", "quiz.csv")


def _write_study(folder):
    forecasts, items = write_study(simulate(people=40, items=14, waves=7).study, folder)
    shutil.copy(forecasts, folder / "new.csv")
    shutil.copy(forecasts, folder / "open-questions.csv")
    rows = [
        row | {"in_published_fit": 1, "question": f"How many people live in {row['item']}?"}
        for row in read_csv(items)
    ]
    write_csv(items, rows)
    (data := folder / "DATA/proficiency").mkdir()
    shutil.copy(items, data)
    (data / "forecasts.csv.gz").write_bytes(gzip.compress(forecasts.read_bytes()))
    people = [{"forecaster": f"p{n}", "superforecaster": n % 2} for n in range(40)]
    write_csv(data / "forecasters.csv", people)


def _write_reranker(folder):
    from transformers import BertConfig, BertForSequenceClassification, BertTokenizer

    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.ascii_lowercase]
    sizes = {"hidden_size": 12, "intermediate_size": 12, "num_hidden_layers": 1, "num_labels": 1}
    config = BertConfig(vocab_size=len(tokens), **sizes)
    BertForSequenceClassification(config).save_pretrained(folder)
    BertTokenizer(vocab={token: n for n, token in enumerate(tokens)}).save_pretrained(folder)
