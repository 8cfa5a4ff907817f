from datetime import datetime

import openpyxl
import pytest

from autocast.common import schemas
from autocast.questions.imports import import_questions
from tests.questions.sources import (
    FERRY,
    NO_FERRY,
    forecasts,
    load,
    questions,
    reasons,
    released,
    rows,
    write,
)
from tests.synthetic import at

COLUMNS = ("text", "qtype", "answer", "opened_at", "closed_at")
EXPECTED = (FERRY, "t/f", "yes", at("2020-01-02"), at("2020-02-13"))


def originals(store):
    return {row["text"]: row for row in questions(store).values() if not row["negation_of"]}


@pytest.mark.parametrize(
    "content",
    [
        f"question,answer,opened_at,closed_at\n{FERRY},yes,2020-01-02,2020-02-13\n",
        f"\ufeffQuestions\r\n\r\nTitle;Outcome;Open Date;Close Date\r\n"
        f"{FERRY};TRUE;02/01/2020;13/02/2020\r\n",
        f"Question\tResolution\tStart\tEnd\n {FERRY} \t1\tJan 2, 2020\t43874\n".encode("utf-16"),
        f'{{"text": "{FERRY}", "answer": true, "open_time": "2020-01-02", "close": 1581552000}}\n',
    ],
)
def test_tables_as_people_save_them(store, tmp_path, content):
    load(store, tmp_path, table=content)
    assert tuple(originals(store)[FERRY][name] for name in COLUMNS) == EXPECTED


def test_a_workbook(store, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Question", "Answer", "Opened", "Closed", "Resolved", "Resolution date"])
    day = datetime.fromisoformat
    book.active.append([FERRY, True, day("2020-01-02"), day("2020-02-13"), True, day("2020-02-20")])
    book.save(tmp_path / "ours.xlsx")
    import_questions(store, [tmp_path / "ours.xlsx"])
    row = originals(store)[FERRY]
    assert (*(row[name] for name in COLUMNS), row["resolved_at"]) == (*EXPECTED, at("2020-02-20"))


def test_types_are_inferred(store, tmp_path):
    table = """question,choices,min,max,answer,opened,forecast,forecast_at
Which flag?,Red | Blue | None,,,none,2020-01-01,0.2|0.3|0.5,2020-01-02
Which hull?,"Under 1,000, Over 1,000",,,B,2020-01-01
How many berths?,,0,40,10,2020-01-01
When will it sail?,,2021-01-01,2021-01-11,2021-01-06,2020-01-01
Will it sink?,,,,void,2020-01-01,65%,2020-01-02
"""
    load(store, tmp_path, table=table)
    found = originals(store)
    assert {text: (row["qtype"], row["answer"]) for text, row in found.items()} == {
        "Which flag?": ("mc", "C"),
        "Which hull?": ("mc", "B"),
        "How many berths?": ("num", "0.25"),
        "When will it sail?": ("num", "0.5"),
        "Will it sink?": ("t/f", None),
    }
    assert forecasts(store, found["Which flag?"]["question_id"]) == [[0.2, 0.3, 0.5]]
    assert forecasts(store, found["Will it sink?"]["question_id"]) == [[0.65]]
    assert found["Will it sink?"]["status"] == "annulled"


def test_what_is_missing_is_named(store, tmp_path):
    path = write(tmp_path, "ours.csv", f"question\n{FERRY}\nWho wins?\nA plain remark\n")
    notes = "\n".join(import_questions(store, [path])[-1].notes)
    assert list(originals(store)) == [FERRY]
    assert "opened_at" in notes
    assert "ours.csv, line 3: it is not a yes/no question, so give its `choices`" in notes
    assert "ours.csv, line 4: its text does not read as a question" in notes


def test_an_ambiguous_date_is_not_guessed(store, tmp_path):
    load(
        store,
        tmp_path,
        "table",
        table=f"question,opened\n{FERRY},01/02/2020\nWill it sink?,2020-01-02\n",
    )
    assert list(originals(store)) == ["Will it sink?"]
    assert reasons(store)[0].startswith(
        "opened_at: '01/02/2020' may have the day or the month first"
    )


def test_a_users_id_is_a_platforms_only_for_the_same_question(store, tmp_path):
    table = (
        f"id,question,tags\nG1,{FERRY},Ours\nG2,Will our rent rise?,Ours\n1,Will it snow?,Ours\n"
    )
    found = load(store, tmp_path, table=table, release=[released("G1"), released("G2")])
    assert (found["G1"]["tags"], found["G2"]["tags"]) == (["Ours"], [])
    rent = originals(store)["Will our rent rise?"]
    assert (rent["question_id"][0], rent["own_id"]) == ("U", "G2")


def test_a_corrected_file_can_replace_the_earlier_one(store, tmp_path):
    load(
        store, tmp_path, table=f"question,answer\n{FERRY},yes\n", other="question\nWill it snow?\n"
    )
    load(store, tmp_path, table=f"question,answer\n{FERRY},no\n")
    assert originals(store)[FERRY]["answer"] is None
    import_questions(store, [tmp_path / "table"], replace_earlier=True)
    assert {text: row["answer"] for text, row in originals(store).items()} == {
        FERRY: "no",
        "Will it snow?": None,
    }
    assert rows(store, schemas.CONFLICTS) == []
    for answer in ("yes", "no"):
        path = write(tmp_path, "table", f"question,answer\n{FERRY},{answer}\n")
        import_questions(store, [path], replace_earlier=True)
        assert originals(store)[FERRY]["answer"] == answer


def test_another_encoding_must_be_named(store, tmp_path):
    path = write(tmp_path, "ours.csv", "question\nWill the café open?\n".encode("cp1252"))
    assert "--encoding" in import_questions(store, [path])[0].failed[str(path)]
    import_questions(store, [path], "windows-1252")
    assert list(originals(store)) == ["Will the café open?"]


def test_a_twin_under_a_platforms_id_never_joins_its_original(store, tmp_path):
    table = f"id,question,answer,forecast,forecast_at\nG1,{NO_FERRY},no,0.2,2020-01-05\n"
    found = load(store, tmp_path, table=table, release=[released("G1")])
    assert (found["G1"]["answer"], forecasts(store, "G1")) == ("yes", [])
    assert originals(store)[NO_FERRY]["answer"] == "no"


def test_columns_and_forecasts_that_are_not_used_are_named(store, tmp_path):
    path = write(tmp_path, "ours.csv", f"Question,Series,Probability,Began\n{FERRY},1,0.4,2020\n")
    (note,) = import_questions(store, [path])[0].notes
    assert note.endswith("without these columns: Series, Began.")
    assert reasons(store) == ["its forecast is left out: it has no `forecast_at`"]


@pytest.mark.parametrize("figures", ["4.000;1000,5", "4,000;1000.5"])
def test_other_figures_show_what_marks_thousands(store, tmp_path, figures):
    load(store, tmp_path, table=f"question;min;max;answer\nHow many berths?;0;{figures}\n")
    (row,) = originals(store).values()
    assert (row["range_max"], row["answer_value"]) == (4000, 1000.5)


def test_a_real_value_is_not_clipped_into_a_crowd_position(store, tmp_path):
    header = "question,min,max,forecast,forecast_at\n"
    load(store, tmp_path, "table", table=f"{header}How many berths?,0,4000,1250,2020-01-05\n")
    assert rows(store, schemas.CROWD) == []
    assert "0-1 position" in reasons(store)[0]


def test_an_outcome_beyond_the_range_survives_an_export_of_the_table(store, tmp_path):
    header = "question,range_min,range_max,answer,answer_value,answer_outside\n"
    load(store, tmp_path, table=f"{header}How many berths?,0,40,1.0,,above\n")
    (row,) = originals(store).values()
    assert (row["answer"], row["answer_value"], row["answer_outside"]) == ("1.0", None, "above")
