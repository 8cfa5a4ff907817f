import json
import runpy

from autocast.corpus.extract import extract_warcs
from autocast.corpus.settings import CorpusSettings
from benchmarks.extract_hosts import is_held_aside


def test_accuracy_on_the_real_pages_that_it_was_tuned_on(shared):
    folder = shared / "data" / "news" / "pages"
    labels = map(json.loads, (folder / "gold.jsonl").read_bytes().splitlines())
    gold = [row for row in labels if row["language"] == "en" and not is_held_aside(row["url"])]
    rows = extract_warcs(sorted(folder.rglob("*.warc.gz")), CorpusSettings.load(languages="all"))
    score = runpy.run_path(str(shared / "tools" / "score_extraction.py"))["score"](gold, list(rows))
    assert score["f1"] >= 0.955
    assert score["exact"] >= 0.94
    assert score["early_2d"] <= 0.015
    assert score["title"] >= 0.9
