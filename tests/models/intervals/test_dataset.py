"""Building the set from synthetic files in each source's own format."""

import io
import json
import math
import tarfile
from http.server import BaseHTTPRequestHandler

import pytest

from autocast.common.errors import AutocastError
from autocast.models.intervals.dataset import BuildOptions, build_dataset
from autocast.models.intervals.download import DownloadSettings, download_sources
from autocast.models.intervals.layout import dataset_path, has_dataset
from autocast.models.intervals.sample import write_quantities
from tests.support import json_lines, snapshot

QAS = [
    {"id": "a", "question": "How many bells has Ossery?", "answers": [{"text": "twelve"}]},
    {"id": "b", "question": "Who rings them?", "answers": []},
]
SQUAD = json.dumps({"data": [{"paragraphs": [{"context": "Fiction.", "qas": QAS}]}]})
GSM8K = json.dumps({"question": "Ida buys 2 kites. Cost?", "answer": "2*600\n#### 1,200"})
MATH = {"problem": "Halve 3.", "solution": r"Not $\boxed{1}$ but $\boxed{\frac{3}{2}}$."}
TRIVIA = json.dumps(
    {
        "Data": [
            {"Answer": {"Value": "1642", "Aliases": ["7"]}, "Question": "When was Fennow built?"}
        ]
    }
)
MMLU = '"How many moons, in all,\nhas Verrow?",1,2,"3,000",4,C\n'
FILES = {
    "dev.json": (SQUAD, "squad", 12),
    "train.jsonl": (GSM8K, "gsm8k", 1200),
    "17.json": (json.dumps(MATH, indent=4), "math", 1.5),
    "lines.json": (json.dumps(MATH), "math", 1.5),
    "web-dev.json": (TRIVIA, "triviaqa", 1642),
    "trivia.txt": ("How many oars?\t['Eight', '8']\n", "triviaqa", 8),
    "astronomy_test.csv": (MMLU, "mmlu", 3000),
    "headed.csv": ("question,choice0,choice1,choice2,choice3,answer\nSum?,5,6,7,8,1\n", "mmlu", 6),
    "hub.jsonl": ('{"question": "Sum?", "choices": ["5", "6"], "answer": 0}', "mmlu", 5),
    "rows.jsonl": ('{"question": "Oars?", "answer": {"value": "8"}}', "triviaqa", 8),
    "clues.csv": (
        "Show Number, Air Date, Round, Category, Value, Question, Answer\n"
        '1,2004-12-31,Jeopardy!,TOWNS,$200,Gates in <i>Tarnwick</i>,"1,001"\n',
        "jeopardy",
        1001,
    ),
    "season1.tsv": (
        "clue_value\tcategory\tanswer\tquestion\tair_date\n100\tTOWNS\tGates here\t9\t1984-09-10\n",
        "jeopardy",
        9,
    ),
    "pub_trivia.csv": (
        "Question;Answer\nHow deep is the lake?;3,5 million\n",
        "pub_trivia",
        3_500_000,
    ),
}


def write(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


def questions(store):
    return store.read_table(dataset_path("intervalqa")).to_pylist()


def tar(members):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        for name, text in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return file.getvalue()


@pytest.mark.parametrize("name", FILES)
def test_each_format_is_known_by_its_content(store, tmp_path, name):
    text, source, answer = FILES[name]
    build_dataset(store, [write(tmp_path, name, text)])
    [row] = questions(store)
    assert (row["source"], row["answer"]) == (source, answer)
    assert row["origin"].startswith(name)


def test_every_row_is_kept_or_counted(store, tmp_path):
    rows = ["How many A?,5", "how  many a,five", "B?,1", "B?,2", "C?,Paris", "D?,", ",4", "E?,-2"]
    table = write(tmp_path, "own.csv", "\n".join(["question,answer", *rows]))
    counts = build_dataset(store, [table]).counts
    assert {name[8:]: n for name, n in counts.items() if name.startswith("dropped_")} == {
        "duplicate": 1,
        "conflicting_answers": 2,
        "not_a_number": 1,
        "no_answer": 1,
        "no_question": 1,
    }
    assert (counts["read"], sorted(row["answer"] for row in questions(store))) == (8, [-2, 5])


def test_more_files_move_no_question_and_the_same_files_change_no_byte(store, tmp_path):
    sample, more = write_quantities(tmp_path / "a.csv"), write(tmp_path, "b.json", SQUAD)
    counts = build_dataset(store, [sample]).counts
    assert 60 < counts["test"] < 100
    before = {row["question"]: row["split"] for row in questions(store)}
    build_dataset(store, [more, sample])
    assert {row["question"]: row["split"] for row in questions(store)}.items() > before.items()
    files = snapshot(store)
    assert build_dataset(store, [sample, more]).current == 1
    assert snapshot(store) == files


def test_the_authors_files_keep_their_splits_and_lose_their_leaks(store, tmp_path):
    lines = [",sentence,label", *(f"{n},Q{n},{math.log(n)}" for n in range(1, 60))]
    train = write(tmp_path, "all_train_std.csv", "\n".join(lines))
    test = write(tmp_path, "all_test_std.csv", "\n".join([lines[0], lines[7]]))
    counts = build_dataset(store, [train, test]).counts
    assert [row["question"] for row in questions(store) if row["split"] == "test"] == ["Q7"]
    assert all(row["question"] == f"Q{row['answer']:g}" for row in questions(store))
    assert counts["validation"] + counts["train"] == 58 > counts["train"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", 'question,answer\nHow far?,"1,234"', "line 2.*--decimal-mark"),
        ("a.csv", 'question,answer\nWhere?,"Acts 1,2"\nHow far?,"1,234"', "line 3"),
        ("a.csv", "question,label\nHow far?,3", "column named answer"),
        ("a.csv", "question,answer\nWho?,Ida", "not_a_number 1"),
        ("a.csv", "question,answer\nHow far?,1,234", "more cells"),
        ("a.json", SQUAD[:-9], "cannot be read"),
        ("a.json", '{"data": [{"paragraphs": [{}]}]}', "departs from its format"),
        ("a.tar", "not an archive", "cannot be read"),
        ("all_train_std.csv", "text,label\nQ,1969", "natural logarithm"),
    ],
)
def test_a_bad_file_is_named_and_the_last_set_stays(store, tmp_path, name, text, message):
    build_dataset(store, [write(tmp_path, "good.json", SQUAD)])
    with pytest.raises(AutocastError, match=message):
        build_dataset(store, [write(tmp_path, name, text)])
    assert has_dataset(store)
    assert len(questions(store)) == 1


@pytest.mark.parametrize(("mark", "answer"), [(".", 1234), (",", 1.234)])
def test_the_decimal_mark_can_be_named(store, tmp_path, mark, answer):
    table = write(tmp_path, "a.csv", 'question,answer\nHow far?,"1,234"')
    build_dataset(store, [table], options=BuildOptions(decimal_mark=mark))
    assert questions(store)[0]["answer"] == answer


def test_with_no_files_the_open_sources_are_downloaded_once(cli, serve, tmp_path):
    mmlu = {"data/test/a_test.csv": MMLU, "data/auxiliary_train/b.csv": "Other?,1,2,3,4,A"}
    served = dict.fromkeys(["/train-v1.1.json", "/dev-v1.1.json"], SQUAD.encode())
    served |= dict.fromkeys(["/train.jsonl", "/test.jsonl"], GSM8K.encode())
    served["/data.tar"] = tar(mmlu | {"data/urls.txt": "https://quiz.example"})
    served["/triviaqa-unfiltered.tar.gz"] = tar({"./qa/web-dev.json": TRIVIA})
    asked = []

    class Publisher(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            is_cut = self.path == "/data.tar" and asked.count(self.path) == 1
            self.send_response(200)
            self.send_header("Content-Length", str(len(served[self.path])))
            self.end_headers()
            self.wfile.write(served[self.path][: 20 if is_cut else None])

    given = dict.fromkeys(("squad_url", "gsm8k_url", "mmlu_url", "triviaqa_url"), serve(Publisher))
    given["intervalqa_downloads"] = str(tmp_path / "downloads")
    with pytest.raises(AutocastError, match=r"mmlu/data\.tar .*AUTOCAST_MMLU_URL"):
        download_sources(DownloadSettings.load(**given))
    env = {f"AUTOCAST_{name.upper()}": value for name, value in given.items()}
    [report] = json_lines(cli("intervals", "build", "--json", env=env).stdout)
    assert asked[len(served) :] == ["/data.tar"]
    assert "gsm8k 1" in report["notes"][0]
    assert "mmlu 1" in report["notes"][0]
    assert "triviaqa 1" in report["notes"][0]
    assert "urls.txt" in report["notes"][1]


def test_real_gsm8k_loses_nothing(store, shared):
    counts = build_dataset(store, [shared / "data/intervalqa/gsm8k/test.jsonl.gz"]).counts
    assert counts["train"] + counts["validation"] + counts["test"] == 1319
