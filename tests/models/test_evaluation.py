import json
import os
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from autocast.common.errors import AutocastError
from autocast.common.store import Store
from autocast.models.evaluation import Entrant, evaluate, notes
from autocast.models.submissions import read_submission, wanted_forecasts
from tests.models.world import make_world
from tests.support import json_lines
from tests.synthetic import at, on, put_questions, put_release, question

GOOD = """question_id,forecast
M24,0.9
M24-not,0.2
M25,0.5
M25-not,0.5
M26,"[0.2, 0.3, 0.5]"
M27,0.25
"""
EXPECTED = [[0.9], [0.2], [0.5], [0.5], [0.2, 0.3, 0.5], [0.25]]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return make_world(Store(tmp_path_factory.mktemp("world") / "store"), tested=4).store


def read(store, path, text=None, **options):
    if text is not None:
        path.write_text(text)
    return read_submission(store, "world", path, **options)


def by_model(rows, view="last"):
    return {row["model"]: row for row in rows if row["view"] == view}


def test_the_baselines_are_always_shown_and_the_crowd_only_where_it_exists(store):
    rows = evaluate(store, "world")
    for view, days in (("last", 1), ("scheduled", 2)):
        shown = by_model(rows, view)
        assert list(shown) == ["random", "constant-0.5", "base-rate", "negation-only", "crowd"]
        assert (shown["random"]["forecasts"], shown["crowd"]["forecasts"]) == (6 * days, 4 * days)
        assert shown["crowd"]["brier"] == pytest.approx(0.04)
    assert "The crowd is scored on the 4 of 6 questions that have one." in notes(rows)


def test_the_negation_baseline_exposes_skill_that_twins_would_hide(tmp_path):
    questions = []
    for number in range(40):
        times = (
            {"closed_at": at("2020-04-01"), "resolved_at": at("2020-04-01")} if number > 29 else {}
        )
        questions.append(question(f"M{number}", answer="no", **times))
        questions.append(question(f"M{number}-not", text="Won’t it happen?", **times))
    put_questions(store := Store(tmp_path), questions)
    put_release(store, "r", on("2020-03-01"))
    shown = by_model(evaluate(store, "r"))
    assert (shown["negation-only"]["t/f"], shown["base-rate"]["t/f"]) == (100, 50)


def test_differences_are_paired_and_an_ensemble_is_the_mean(store, tmp_path):
    mine = read(store, tmp_path / "a.csv", GOOD)
    opposite = {key: [1 - f[0]] if len(f) == 1 else f for key, f in mine.forecasts.items()}
    others = [
        mine,
        Entrant("b", opposite, views=("last",)),
        Entrant("c", mine.forecasts, views=("last",)),
    ]
    same = by_model(evaluate(store, "world", others=others, against="a.csv"))["c"]
    assert (same["brier_low"], same["brier"], same["brier_high"]) == (0, 0, 0)
    shown = by_model(evaluate(store, "world", others=others[:2], ensemble=True))
    assert shown["ensemble"]["num"] == pytest.approx(shown["constant-0.5"]["num"])
    on_the_crowds = by_model(evaluate(store, "world", against="crowd"))["random"]
    assert (on_the_crowds["forecasts"], on_the_crowds["brier"]) == (4, pytest.approx(0.21))


@pytest.mark.parametrize(
    ("by", "sizes"),
    [("category", {"Politics": 5, "Water": 1}), ("time-to-close", {"up to 7 days": 6})],
)
def test_breakdowns_cover_both_views(store, by, sizes):
    rows = [row for row in evaluate(store, "world", by=by) if row["model"] == "random"]
    found = {(row["view"], row["group"]): row["questions"] for row in rows}
    assert found == {(v, group): n for v in ("last", "scheduled") for group, n in sizes.items()}


def test_questions_that_ended_before_the_backbones_text_are_flagged(store, tmp_path):
    forecasts = read(store, tmp_path / "a.csv", GOOD).forecasts
    rows = evaluate(store, "world", others=[Entrant("m", forecasts, on("2020-02-08"), ("last",))])
    assert by_model(rows)["m"]["flagged_ids"] == ["M24", "M24-not", "M25", "M25-not", "M27"]
    assert notes(rows)[0].startswith("m may know 5 of 6 outcomes")


@pytest.mark.parametrize(
    "text",
    [
        GOOD,
        "My entry\n\nID;Probability\nM24;90%\n M24-not ;0,2\nM25;.5\n"
        "M25-not;0,500\nM26;[0.2 0.3 0.5]\nM27;0,25\n",
    ],
)
def test_a_table_is_read_as_people_save_it(store, tmp_path, text):
    entrant = read(store, tmp_path / "a.csv", text)
    assert list(entrant.forecasts.values()) == EXPECTED
    assert entrant.views == ("last",)


def test_every_malformed_forecast_is_named(store, tmp_path):
    text = GOOD.replace("0.9", "90").replace("0.3, 0.5", "0.3, 0.9").replace("0.25", "nan")
    with pytest.raises(AutocastError) as raised:
        read(store, tmp_path / "a.csv", text + 'M25,0.6\nM24-not,"[0.8, 0.2]"\n')
    assert str(raised.value).splitlines()[1:] == [
        "  line 2 (M24): 90 is not between 0 and 1",
        "  line 6 (M26): its probabilities add up to 1.4, not 1",
        "  line 7 (M27): 'nan' is not a number",
        "  line 8 (M25): an earlier row has another forecast for 2020-02-07",
        "  line 9 (M24-not): it needs one number, the probability of yes, and has 2",
    ]


def test_a_missing_forecast_is_named_and_never_skipped(store, tmp_path, caplog):
    text = GOOD.replace("M27,", "M72,")
    with pytest.raises(AutocastError, match="M27 on 2020-02-06"):
        read(store, tmp_path / "a.csv", text)
    filled = read(store, tmp_path / "a.csv", fill_missing=True)
    shown = by_model(evaluate(store, "world", others=[filled]))
    assert shown["a.csv"]["num"] == shown["random"]["num"]
    assert "M27 on 2020-02-06" in caplog.text
    assert "line 7: M72" in caplog.text


def test_a_filled_template_is_scored_on_both_views(store, cli, tmp_path):
    rows = json_lines(cli("evaluate", "--template").stdout)
    assert len(rows) == len(wanted_forecasts(store, "world")) == 18
    filled = [row | {"forecast": [1, 0, 0] if row["qtype"] == "mc" else 0} for row in rows]
    (path := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, filled)))
    scored = json_lines(cli("evaluate", "--predictions", path, "--json").stdout)
    assert [row["forecasts"] for row in scored if row["model"] == "a.jsonl"] == [6, 12]


@pytest.fixture
def order(store, tmp_path):
    """As in the competition's file, a twin comes first and bears its original's id."""
    rows = {row["question_id"]: row for row in wanted_forecasts(store, "world")}
    listed = [
        {
            "id": name.removesuffix("-not"),
            "question": rows[name]["text"],
            "qtype": rows[name]["qtype"],
        }
        for name in ("M24-not", "M24", "M25", "M25-not", "M26", "M27", "M27")
    ]
    listed[3]["question"] = "Is it false that Arvale will build a dam?"
    (path := tmp_path / "order.json").write_text(json.dumps(listed))
    return path


@pytest.mark.parametrize("protocol", [2, 5])
def test_a_competition_entry_is_read_in_its_order_with_no_before_yes(
    store, tmp_path, order, protocol
):
    entry = [np.array([0.8, 0.2]), np.array([0.1, 0.9], ">f4"), [0.5, 0.5], (0.5, 0.5)]
    entry += [np.array([0.2, 0.3, 0.5]), np.float64(0.2), 0.3]
    with zipfile.ZipFile(path := tmp_path / "submission.zip", "w") as archive:
        archive.writestr("predictions.pkl", pickle.dumps(entry, protocol))
    forecasts = read(store, path, order=order).forecasts
    assert [forecasts[key] for key in sorted(forecasts)] == [pytest.approx(f) for f in EXPECTED]


def test_a_pickle_runs_no_code_and_must_fit_its_order(store, tmp_path, order):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    path = tmp_path / "predictions.pkl"
    for data, message in (
        (pickle.dumps([MakesFolder()] * 7), "only lists and numpy numbers"),
        (pickle.dumps([0.5] * 6), "a list of 7 forecasts"),
        (pickle.dumps([0.5] * 7), r"entry 1 \(M24-not\): it needs two probabilities"),
        (pickle.dumps([0.5] * 7)[:-5], "cannot be read"),
    ):
        path.write_bytes(data)
        with pytest.raises(AutocastError, match=message):
            read(store, path, order=order)
    assert not (tmp_path / "made").exists()


def test_without_torch_evaluate_works_and_train_says_what_to_install(store):
    def run(*arguments):
        code = "import sys; sys.modules['torch'] = None; from autocast.cli.main import main; main()"
        command = [sys.executable, "-c", code, *arguments, "--root", store.root]
        return subprocess.run(command, capture_output=True, text=True)

    assert "negation-only" in run("evaluate").stdout
    assert "`models` extra" in run("train", "t5", "--release", "world").stderr
