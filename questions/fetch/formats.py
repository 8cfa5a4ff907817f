"""The kinds of response that are only ever fetched, never imported."""

from autocast.questions.cultivate import api, pages
from autocast.questions.fetch import metaculus_pages

FETCHED_FORMATS = (
    metaculus_pages.INDEX,
    metaculus_pages.COMMENTS,
    pages.LIST_PAGE,
    pages.QUESTION_PAGE,
    pages.COMMENTS_PAGE,
    api.QUESTIONS,
    api.PREDICTION_SETS,
    api.CONSENSUS_HISTORIES,
    api.COMMENTS,
)
