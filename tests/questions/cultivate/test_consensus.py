import gzip
import json
from collections import defaultdict
from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from autocast.questions.cultivate.consensus import MEAN_SINCE, rebuild_consensus
from autocast.questions.records import Forecast, microseconds


def forecast(who, hour, yes):
    return Forecast(str(who), MEAN_SINCE + timedelta(hours=hour), {"yes": yes, "no": 1 - yes})


@pytest.mark.parametrize(("start", "expected"), [(-100, 0.2), (0, 0.4)])
def test_the_newest_40_percent_by_median_and_later_by_mean(start, expected):
    shares = [1, 1, 1, 1, 0.1, 0.2, 0.9]
    crowd = rebuild_consensus([forecast(n, start + n, p) for n, p in enumerate(shares)], ["yes"])
    assert (crowd.status, crowd.values[-1, 0]) == ("rebuilt", pytest.approx(expected))


def test_only_a_persons_latest_forecast_stands():
    made = [forecast("a", 0, 0.0), forecast("b", 1, 0.0), forecast("c", 2, 0.2)]
    made += [forecast("a", 3, 0.9), forecast("a", 4, 0.6)]
    assert rebuild_consensus(made, ["yes"]).values[-1, 0] == pytest.approx(0.4)


@given(
    st.lists(
        st.builds(forecast, st.integers(0, 9), st.integers(-9, 9), st.floats(0, 1)), min_size=1
    ),
    st.data(),
)
def test_no_point_depends_on_later_forecasts_order_or_repeats(made, data):
    cut = data.draw(st.sampled_from(made)).forecast_at
    whole = rebuild_consensus(data.draw(st.permutations(made + made)), ["yes", "no"])
    early = rebuild_consensus([each for each in made if each.forecast_at <= cut], ["yes", "no"])
    assert whole.values[whole.times <= microseconds(cut)].tolist() == early.values.tolist()


def test_the_recorded_forecasts_give_a_crowd_that_learns(shared):
    folder = shared / "data/questions/gjopen"
    asked = {
        int(q["problem_id"]): q for q in json.loads((folder / "sports_questions.json").read_text())
    }
    made = defaultdict(list)
    for row in json.loads(gzip.decompress((folder / "sports_forecasts.json.gz").read_bytes())):
        shares = dict(zip(asked[row["problem_id"]]["options"], row["prediction"], strict=True))
        moment = datetime.fromisoformat(row["timestamp"])
        made[row["problem_id"]].append(Forecast(row["username"], moment, shares))
    gains = []
    for number, forecasts in made.items():
        options = asked[number]["options"]
        crowd = rebuild_consensus(forecasts, options)
        assert len(crowd.times) == len({each.forecast_at for each in forecasts})
        assert np.allclose(crowd.values.sum(axis=1), 1)
        right = crowd.values[:, options.index(asked[number]["correct_answer"])]
        gains.append(right[-1] - right[0])
    assert np.mean(gains) > 0
