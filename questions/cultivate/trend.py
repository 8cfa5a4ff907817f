"""The crowd series in a question page's trend graph.

No recording of one is known, so whatever is not plainly a series of probabilities is a
`ValueError`, and the series is then rebuilt from the forecasts.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any

from autocast.common.cells import parse_instant
from autocast.common.days import ONE_DAY
from autocast.questions.cultivate.markup import one_line
from autocast.questions.cultivate.question import Question
from autocast.questions.records import Crowd

GRAPH_PROPS = ("trend_graph_probabilities", "chart")
_TIMES = ("x", "date", "timestamp", "consensus_at", "created_at")
_VALUES = ("y", "probability", "value")
_ANSWERS = ("answer_id", "label", "name")
_FIGURE_OR_DATE = re.compile(
    r"(?:[\d.,:+ /-]|(?<=\d)[TZ]|UTC|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)+"
)
_ROUNDING = 0.05

Point = tuple[object, datetime, float | None]


def read_trend(props: Mapping[str, Any], question: Question, seen_at: datetime) -> Crowd | None:
    """None if the graph is absent or empty."""
    try:
        points = [point for point in _points(props) if point[2] is not None]
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"its layout is new ({type(error).__name__})") from None
    columns = {
        key: column
        for column, answer in enumerate(question.choices)
        for key in (str(answer.id), answer.name)
    }
    if len(question.answers) == len(keys := {key for key, _, _ in points}) == 1:
        columns[one_line(str(keys.pop()))] = 0
    rows: dict[datetime, dict[int, float | None]] = defaultdict(dict)
    for key, moment, value in points:
        # Other lines, such as the user's own forecasts, may be drawn beside the crowd's.
        if (column := columns.get(one_line(str(key)))) is not None:
            rows[moment][column] = value
    if points and not rows:
        raise ValueError("none of its lines is named after an answer")
    # A point on the hour stands for a whole day, and may hold all of that day's forecasts.
    on_the_hour = {moment for moment in rows if not (moment.minute or moment.second)}
    is_daily = len(on_the_hour) >= len(rows) - 1
    delay = ONE_DAY - timedelta(microseconds=1)
    series = {}
    for moment, row in sorted(rows.items()):
        at = min(moment + delay, seen_at) if is_daily and moment in on_the_hour else moment
        series[at] = [row.get(column) for column in range(len(question.answers))]
        _check(series[at])
    # A line may run on to the closing date.
    past = [(moment, row) for moment, row in series.items() if moment <= seen_at]
    return Crowd.of("published", past, question.choice_ids, "trend graph") if past else None


def scrub_trend(value: Any, names: set[str]) -> Any:
    """Keep figures, dates and the answers' names. Any other text could be somebody's name."""
    if isinstance(value, dict):
        return {key: scrub_trend(each, names) for key, each in value.items()}
    if isinstance(value, list):
        return [scrub_trend(each, names) for each in value]
    if isinstance(value, str) and one_line(value) not in names:
        return value if _FIGURE_OR_DATE.fullmatch(value) else ""
    return value


def _points(props: Mapping[str, Any]) -> Iterator[Point]:
    if chart := props.get("chart"):
        for line in chart["datasets"]:
            for position, point in enumerate(line["data"]):
                if not isinstance(point, dict | list):
                    point = [chart["labels"][position], point]
                yield _point(_first(line, _ANSWERS), point, whole=100)
    elif isinstance(lines := props.get("trend_graph_probabilities") or [], dict):
        for answer, points in lines.items():
            yield from (_point(answer, point, whole=1) for point in points)
    else:
        yield from (_point(_first(point, _ANSWERS), point, whole=1) for point in lines)


def _point(answer: object, point: Any, whole: int) -> Point:
    if isinstance(point, dict):
        point = _first(point, _TIMES), _first(point, _VALUES)
    moment, value = point
    return answer, parse_instant(moment), None if value is None else float(value) / whole


def _first(item: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    return item[next((key for key in keys if key in item), keys[0])]


def _check(row: list[float | None]) -> None:
    stated = [value for value in row if value is not None]
    is_whole = len(stated) == len(row) > 1
    if not all(0 <= each <= 1 for each in stated) or (
        is_whole and abs(sum(stated) - 1) > _ROUNDING + 0.005 * len(row)
    ):
        raise ValueError("its values are not probabilities that add up to 1")
