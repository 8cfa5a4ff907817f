"""Every format that Autocast reads, and the two things that are done with a capture of one."""

from dataclasses import replace

from autocast.common.errors import AutocastError
from autocast.questions.autocast_files import AUTOCAST_NEGATIONS, AUTOCAST_QUESTIONS
from autocast.questions.cultivate import api, pages
from autocast.questions.cultivate.export import FORETELL_EXPORT
from autocast.questions.forecastbench import FORECASTBENCH
from autocast.questions.formats import Capture, Format, Pseudonym
from autocast.questions.metaculus import lists
from autocast.questions.metaculus.exports import METACULUS_EXPORT
from autocast.questions.metaculus.responses import METACULUS_POSTS
from autocast.questions.own_tables import OWN_TABLE
from autocast.questions.records import Record, SetAside

# An imported file is of the first that recognises it.
FORMATS: tuple[Format, ...] = (
    METACULUS_POSTS,
    METACULUS_EXPORT,
    FORECASTBENCH,
    AUTOCAST_QUESTIONS,
    AUTOCAST_NEGATIONS,
    FORETELL_EXPORT,
    # Any table with a column of questions fits this one.
    OWN_TABLE,
    # The rest are only ever fetched.
    lists.INDEX,
    lists.COMMENTS,
    pages.LIST_PAGE,
    pages.QUESTION_PAGE,
    pages.COMMENTS_PAGE,
    api.QUESTIONS,
    api.PREDICTION_SETS,
    api.CONSENSUS_HISTORIES,
    api.COMMENTS,
)


def scrub_capture(capture: Capture, pseudonym: Pseudonym) -> Capture:
    """The capture as it may be stored."""
    scrub = _format_of(capture).scrub
    return replace(capture, data=scrub(capture, pseudonym)) if scrub else capture


def parse_capture(capture: Capture) -> list[Record | SetAside]:
    """Raises `AutocastError` if the capture as a whole is not what its kind promises."""
    return [placed(item, capture) for item in _format_of(capture).parse(capture)]


def placed(item: Record | SetAside, capture: Capture) -> Record | SetAside:
    if isinstance(item, SetAside):
        # Without the capture's id, what is fetched every night is set aside only once.
        capture_id = "" if capture.fetched_at else capture.capture_id
        return replace(item, origin=capture.origin, capture_id=capture_id)
    fetched_at = item.fetched_at or capture.fetched_at
    return replace(
        item, origin=capture.origin, capture_id=capture.capture_id, fetched_at=fetched_at
    )


def _format_of(capture: Capture) -> Format:
    for each in FORMATS:
        if each.kind == capture.kind:
            return each
    raise AutocastError(f"This Autocast cannot read captures of kind {capture.kind}. Upgrade it.")
