import csv
import io
from datetime import datetime

import openpyxl
import pytest

from autocast.questions.cultivate.export import FORETELL_EXPORT
from autocast.questions.formats import Capture
from autocast.questions.records import SetAside
from tests.questions.cultivate.synthetic import instant
from tests.synthetic import at

SYNTHETIC = """\
question id,question name,question starts_at,question ends_at,question updated_at,\
question resolved_at,question prediction_sets_count,answer id,answer name,answer probability,\
answer sort_order
1,When will the ferry sail?,2024-01-01,2024-06-01,2024-01-20,,9,11,2025,0.75,1
1,When will the ferry sail?,2024-01-01,2024-06-01,2024-01-20,,9,10,2024,0.25,0
2,Will the pier reopen?,2024-01-01,2024-02-01,2024-02-03,2024-02-02,9,20,No,1,0
2,Will the pier reopen?,2024-01-01,2024-02-01,2024-02-03,2024-02-02,9,21,Yes,0,1
3,Will the tide turn?,2024-01-01,2024-06-01,2024-01-20,,0,30,Yes,0.5,0
"""


def read(data):
    capture = Capture(
        FORETELL_EXPORT.kind, "export", data if isinstance(data, bytes) else data.encode()
    )
    assert FORETELL_EXPORT.recognises(capture)
    return list(FORETELL_EXPORT.parse(capture))


def test_the_recorded_export(shared):
    path = shared / "data/questions/cset_foretell/questions_answers_export_2020-10.csv"
    records = {record.question_id: record for record in read(path.read_bytes())}
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert (len(records), sum(len(each.choices) for each in records.values())) == (14, 67)
    for row in rows:
        record, column = records[f"C{row['question id']}"], int(row["answer sort_order"])
        assert record.text == " ".join(row["question name"].split())
        assert record.choices[column] == " ".join(row["answer name"].split())
        ends_at = datetime.fromisoformat(row["question ends_at"])
        assert (record.scheduled_close_at or record.closed_at) == ends_at
        assert "<p>" not in record.background
        if row["pending?"] == "False":
            assert record.crowd.values[0, column] == float(row["answer probability"])
            assert instant(record.crowd.times[0]) >= datetime.fromisoformat(
                row["answer updated_at"]
            )
    assert [records[each].status for each in ("C19", "C23", "C81")] == [
        "closed",
        "open",
        "upcoming",
    ]
    assert (records["C19"].tags, records["C81"].crowd) == (("Industry", "Research"), None)
    assert "https://www.burning-glass.com/about/" in records["C19"].source_links


def as_sheet(text):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in csv.reader(text.splitlines()):
        book.active.append([float(x) if x.replace(".", "").isdecimal() else x for x in row])
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    "saved",
    [
        str,
        as_sheet,
        lambda text: text.replace(",", ";").replace("0.", "0,"),
        lambda text: text.replace("0.75", "75%").replace("0.25", "25%"),
        lambda text: text + text,
    ],
)
def test_as_people_save_it(saved):
    choice, resolved, unforecast = read(saved(SYNTHETIC))
    assert (choice.choices, choice.crowd.values.tolist()) == (("2024", "2025"), [[0.25, 0.75]])
    assert choice.fetched_at == at("2024-02-03")
    assert (resolved.answer, resolved.resolved_at, resolved.crowd) == ("no", at("2024-02-02"), None)
    assert unforecast.crowd is None


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("0.75", "most", "answer probability on line 2: 'most' is not a number"),
        ("0.75", "75", "less than or equal to 1"),
        ("2025,0.75", "2025, or later,0.75", "line 2 may be one of its answers"),
    ],
)
def test_a_bad_answer_sets_its_whole_question_aside(old, new, reason):
    *_, aside, second, third = read(SYNTHETIC.replace(old, new))
    assert isinstance(aside, SetAside)
    assert (aside.question_id, second.question_id, third.question_id) == ("C1", "C2", "C3")
    assert reason in aside.reason
