from datetime import timedelta

from autocast.common.schemas import CROWD, QUESTIONS
from autocast.common.work import raise_failures
from autocast.questions.build import build_questions
from autocast.questions.captures import list_captures
from autocast.questions.fetch.platforms import fetch_questions
from autocast.questions.readers import parse_capture
from autocast.questions.records import Record
from tests.questions.cultivate.synthetic import CSRF, NOW, PEOPLE, USER
from tests.questions.fetch.sites import EMAIL, PASSWORD, TOKEN
from tests.support import snapshot


def fetch(store, platform, days=0, **options):
    """The report of a fetch made `days` after `NOW`."""
    moment = NOW + timedelta(days=days)
    [report] = fetch_questions(store, [platform], clock=lambda: moment, **options)
    return report


def tables(store):
    """Build, and give the questions and their crowd series by id, without the twins."""
    raise_failures(build_questions(store))
    rows = QUESTIONS.read(store).to_pylist()
    questions = {row["question_id"]: row for row in rows if not row["negation_of"]}
    crowds = {question_id: [] for question_id in questions}
    for row in CROWD.read(store).to_pylist():
        crowds.get(row["question_id"], []).append([round(p, 6) for p in row["forecast"]])
    return questions, crowds


def links(store, question_id):
    items = (item for capture in list_captures(store) for item in parse_capture(capture))
    records = (item for item in items if isinstance(item, Record))
    return {
        link for each in records if each.question_id == question_id for link in each.source_links
    }


def leaks(store, *others):
    """The secrets and names that are in the store, in its compressed captures, or in `others`."""
    stored = [data for data, _ in snapshot(store).values()]
    captured = [f"{each} {each.data}".encode() for each in list_captures(store)]
    everything = b" ".join([*stored, *captured, repr(others).encode()])
    private = [TOKEN, EMAIL, PASSWORD, CSRF, "synthetic-cookie", USER["username"], *PEOPLE.values()]
    return [text for text in [*private, str(USER["id"])] if text.encode() in everything]
