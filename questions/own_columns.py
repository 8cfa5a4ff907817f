"""The columns of a user's own table of questions, and the names that they go by."""

from collections.abc import Sequence

from autocast.common.tabular import Columns
from autocast.questions.formats import Capture


def _time_names(*verbs: str, nouns: Sequence[str] = ()) -> list[str]:
    """The bare verbs come last, because a column named "resolved" may be a tick box."""
    forms = ("{} at", "{} time", "{} date", "{} on", "{} day", "date {}")
    return [*(form.format(word) for word in (*verbs, *nouns) for form in forms), *verbs]


TIMES = {
    "opened_at": _time_names(
        "opened",
        "open",
        "opens",
        "published",
        "start",
        "asked",
        "created",
        nouns=["opening", "publish"],
    ),
    "scheduled_close_at": _time_names("scheduled close", "planned close", "deadline", "due"),
    "closed_at": _time_names("closed", "actual close", "close", "closes", "end", nouns=["closing"]),
    "resolved_at": _time_names("resolved", nouns=["actual resolve", "resolve", "resolution"]),
    "fetched_at": ["as of"],
    "forecast_at": ["forecast date", "forecast time"],
}
_QUESTION = {"question": ["question text", "text", "question title", "title"]}
COLUMNS = Columns(
    {
        **_QUESTION,
        "question_id": ["id"],
        "group_id": ["group"],
        "qtype": ["type", "question type"],
        "background": ["description", "details", "context"],
        "resolution_criteria": ["criteria"],
        "choices": ["options"],
        "range_min": ["min", "minimum", "lower bound"],
        "range_max": ["max", "maximum", "upper bound"],
        "deriv_ratio": [],
        "is_date": [],
        "status": [],
        "answer": ["answers", "outcome", "resolution", "result", "correct answer"],
        "answer_value": [],
        "answer_outside": [],
        "forecast": ["crowd forecast", "crowd", "probability"],
        "tags": ["topics"],
        "category": ["topic"],
        "source_links": ["sources", "links"],
        "url": ["link"],
        **TIMES,
    },
    required=["question"],
)


def note_unread_columns(capture: Capture) -> list[str]:
    """Another program's file may fit as a table, and keep its dates or crowd under other names."""
    rows = capture.rows(Columns(_QUESTION, ["question"], others=lambda name: name != "question"))
    names = next((list(row.values) for row in rows if not row.error), [])
    unread = ", ".join(name for name in names if name.strip() and not COLUMNS.positions([name]))
    note = f"{capture.origin} is read as a table of your own, without these columns: {unread}."
    return [note] if unread else []
