"""A stored capture is parsed by every later build, so no file may be able to stop one."""

import copy
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from autocast.common.store import Store
from autocast.questions.imports import import_questions
from tests.questions.sources import (
    history,
    legacy,
    points,
    post,
    post_question,
    questions,
    released,
    write,
)

SCALE = {"min": 1, "max": 9, "deriv_ratio": 9}
SAMPLES = [
    [released("G2", crowd=points(("2020-01-02 00:00:00", 0.5)), tags=["Law"], forecaster_count=3)],
    [released("G2", qtype="num", choices=SCALE, answer=0.5)],
    [
        released(
            "G2",
            qtype="mc",
            choices=["a", "b"],
            answer="B",
            crowd=points(("2020-01-02 00:00:00", [0.5, 0.5])),
        )
    ],
    post(aggregations=history(("2020-01-02", [0.5])), resolution="yes"),
    post(type="numeric", scaling={"range_min": 1, "range_max": 9, "zero_point": 0}, resolution="3"),
    {"id": 1, "group_of_questions": {"questions": [post_question(label="North")]}},
    legacy(
        possibilities={"type": "continuous", "scale": SCALE},
        prediction_timeseries=[{"t": 1.6e9, "community_prediction": {"q2": 0.5}}],
    ),
    {
        "forecast_due_date": "2020-01-21",
        "resolutions": [
            {
                "id": "1",
                "source": "infer",
                "resolved": True,
                "resolved_to": 1,
                "resolution_date": "2020-02-01",
            }
        ],
    },
    [
        {
            "question": "Will it snow?",
            "id": "G1",
            "opened": "2020-01-01",
            "closed": "2020-02-01",
            "answer": "no",
        }
    ],
]
ODD = [
    None,
    "",
    " ",
    "x",
    "\ud83d",
    "0001-01-01",
    "9998-01-01",
    0,
    -1,
    1e300,
    10**30,
    True,
    [],
    [None],
    [[1]],
    {},
    {"a": 1},
]


def places(value):
    inside = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else ()
    )
    return [
        path for key, item in inside for path in [(key,), *((key, *rest) for rest in places(item))]
    ]


def damaged(sample, path, odd):
    document = holder = copy.deepcopy(sample)
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = odd
    return document


DAMAGE = st.sampled_from(
    [(sample, path, odd) for sample in SAMPLES for path in places(sample) for odd in ODD]
)


@settings(max_examples=12)
@given(st.lists(DAMAGE, min_size=12, max_size=12))
def test_odd_values_never_stop_the_build(faults):
    with tempfile.TemporaryDirectory() as scratch:
        folder, store = Path(scratch), Store(Path(scratch, "store"))
        files = [
            write(folder, f"{number}.json", damaged(*each)) for number, each in enumerate(faults)
        ]
        _, *stages = import_questions(store, [write(folder, "good.json", [released("G9")]), *files])
        assert [report.failed for report in stages] == [{}, {}]
        assert questions(store)["G9"]["answer"] == "yes"
