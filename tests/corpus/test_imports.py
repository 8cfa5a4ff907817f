import csv
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from autocast.common.errors import AutocastError
from autocast.common.manifests import read_manifests
from autocast.corpus.imports import import_articles
from autocast.corpus.settings import CorpusSettings
from tests.corpus.crawl import (
    build,
    publish,
    response,
    rows_of,
    staged_files,
    stored,
    story,
    url_of,
)
from tests.support import json_lines, snapshot
from tests.synthetic import at


def article(name, **columns):
    return {"url": url_of(name), "title": name, "text": "\n\n".join(story(name))} | columns


def save(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".jsonl":
        path.write_text("\n".join(row if isinstance(row, str) else json.dumps(row) for row in rows))
    elif path.suffix == ".csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
    elif path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    else:
        table = pa.Table.from_pylist(rows)
        with pa.ipc.new_stream(path, table.schema) as stream:
            stream.write(table)
    return path


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".parquet", ".arrow"])
def test_a_row_is_filed_by_its_crawl_and_never_by_its_claim(store, tmp_path, suffix):
    rows = [
        article("old", crawled_at="2020-03-01T23:30:00-05:00", date="2019-01-01"),
        article("future", crawled_at="2020-03-03 10:00", date="2020-06-01"),
        article("vague", crawled_at="2020-03-04 10:00", date="last spring"),
    ]
    import_articles(store, [save(tmp_path / f"a{suffix}", rows)], trust_claimed_dates=True)
    assert stored(store) == [
        ("2020-03-02", "old"),
        ("2020-03-03", "future"),
        ("2020-03-04", "vague"),
    ]
    assert [row["published_at"] for row in rows_of(store)] == [at("2019-01-01"), None, None]
    assert rows_of(store)[0]["text"] == rows[0]["text"]
    assert staged_files(store) == []


def test_claimed_dates_need_the_flag_and_stay_marked(store, tmp_path):
    rows = [article("a", crawled_at="2020-03-01"), article("b", date="2020-03-02")]
    rows += [article("edited", date="2020-03-02", date_modify="2020-03-07")]
    file = save(tmp_path / "a.jsonl", rows)
    report, _ = import_articles(store, [file])
    assert "line 2" in report.failed[str(file)]
    assert "--trust-claimed-dates" in report.failed[str(file)]
    assert stored(store) == []
    assert not any(each.error for each in read_manifests(store, "imports").values())

    import_articles(store, [file], trust_claimed_dates=True)
    assert stored(store) == [("2020-03-01", "a"), ("2020-03-02", "b"), ("2020-03-07", "edited")]
    assert [row["crawled_at"] for row in rows_of(store)] == [at("2020-03-01"), None, None]


def test_a_repeat_under_another_name_is_no_work(store, tmp_path):
    rows = [article("a", crawled_at="2020-03-01")]
    import_articles(store, [save(tmp_path / "a.csv", rows)])
    before = snapshot(store)
    reports = import_articles(store, [save(tmp_path / "b.csv", rows), tmp_path / "a.csv"])
    assert [(report.built, report.current) for report in reports] == [([], 1), ([], 1)]
    assert snapshot(store) == before


def test_bad_rows_fail_their_file_by_name_and_the_others_are_kept(store, tmp_path):
    day = {"crawled_at": "2020-03-01"}
    bad = ["{broken", article("a", text=" ", **day), article("b", url=None, **day), article("c")]
    bad += [article("d", crawled_at="soon"), article("e", crawled_at="1970-01-01")]
    bad += [article("f", url="no host", **day), article("g", text=["a"], **day)]
    file = save(tmp_path / "a.jsonl", [article("good", title="\ud83d", **day), *bad, *bad])
    for _ in range(2):
        report, _ = import_articles(store, [file])
        assert "line 3: it has no text" in report.failed[str(file)]
    assert stored(store) == [("2020-03-01", "good")]
    places = Path(report.failed[str(file)].split()[-1]).read_text().splitlines()
    assert [place.partition(":")[0] for place in places] == [f"line {n}" for n in range(2, 18)]

    report, _ = import_articles(store, [save(tmp_path / "b.jsonl", bad)])
    assert "none of its rows" in report.failed[str(tmp_path / "b.jsonl")]


def test_the_order_of_day_and_month_is_never_guessed(store, tmp_path):
    file = save(tmp_path / "a.csv", [article("a", crawled_at="01/02/2020")])
    assert "--day-first" in import_articles(store, [file])[0].failed[str(file)]
    import_articles(store, [file], day_first=False)
    rows = [article("b", crawled_at="03/04/2020"), article("c", crawled_at="25/04/2020")]
    import_articles(store, [save(tmp_path / "b.csv", rows)])
    assert stored(store) == [("2020-01-02", "a"), ("2020-04-03", "b"), ("2020-04-25", "c")]


def test_a_saved_hugging_face_dataset_gives_its_shards_and_not_its_caches(store, tmp_path):
    folder = tmp_path / "corpus" / "train"
    save(folder / "data-00000-of-00001.arrow", [article("a", date="2020-03-01", domain="x")])
    save(folder / "cache-1.arrow", [article("cached", date="2020-03-01")])
    state = {"_data_files": [{"filename": "data-00000-of-00001.arrow"}]}
    (folder / "state.json").write_text(json.dumps(state))
    (folder / "dataset_info.json").write_text("{}")
    (folder.parent / "dataset_dict.json").write_text('{"splits": ["train"]}')
    (folder.parent / "README.md").write_text("Synthetic.")
    report, _ = import_articles(store, [folder.parent], trust_claimed_dates=True)
    assert (report.failed, stored(store)) == ({}, [("2020-03-01", "a")])
    assert "README.md" in report.notes[0]
    with pytest.raises(AutocastError, match="does not exist"):
        import_articles(store, [tmp_path / "absent"])


def test_imports_and_crawls_share_one_rule_for_copies(store, tmp_path):
    rows = [article(name, date="2020-03-01", url=url_of(f"claimed{name}")) for name in "ab"]
    import_articles(store, [save(tmp_path / "a.csv", rows)], trust_claimed_dates=True)
    publish(tmp_path / "source", "2020-03-01", [response("a"), response("b", "2020-03-02")])
    build(store, tmp_path / "source", "2020-03-01", "2020-03-02")
    assert stored(store) == [("2020-03-01", "a"), ("2020-03-01", "claimedb")]


def test_text_that_only_a_file_still_has_is_asked_for_by_name(store, tmp_path):
    first = [article("a", crawled_at="2020-03-01", language="en-GB")]
    first = save(tmp_path / "first.csv", first)
    copy = save(tmp_path / "copy.csv", [article("a", crawled_at="2020-03-02")])
    import_articles(store, [first, copy])
    report, partitions = import_articles(store, [first], settings=CorpusSettings(languages="de"))
    assert report.counts == {"language": 1}
    assert "import copy.csv" in partitions.failed["2020-03-02"]
    assert not import_articles(store, [copy])[1].failed
    assert stored(store) == [("2020-03-02", "a")]


def test_the_command_imports(cli, store, tmp_path):
    file = save(tmp_path / "a.csv", [article("a", date="01/03/2020")])
    done = cli("corpus", "import", file, "--trust-claimed-dates", "--day-first", "--json")
    assert [report["built"] for report in json_lines(done.stdout)] == [[str(file)], ["2020-03-01"]]


def test_the_command_fails_until_refused_rows_are_mended(cli, store, tmp_path):
    rows = [article("a", crawled_at="2020-03-01"), article("b", crawled_at="soon")]
    done = cli("corpus", "import", save(tmp_path / "a.jsonl", rows), check=False)
    assert (done.returncode, "line 2" in done.stderr) == (1, True)
    assert stored(store) == [("2020-03-01", "a")]
    rows[1]["crawled_at"] = "2020-03-01"
    reports = import_articles(store, [save(tmp_path / "a.jsonl", rows)])
    assert [report.failed for report in reports] == [{}, {}]
    assert stored(store) == [("2020-03-01", "a"), ("2020-03-01", "b")]
