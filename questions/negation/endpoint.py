"""Ask an OpenAI-compatible chat endpoint for the negations that the rules are unsure of."""

from collections.abc import Iterable
from typing import Self

import requests
from pydantic import HttpUrl, PositiveFloat, SecretStr, model_validator
from urllib3.util import Retry

from autocast.common.errors import AutocastError
from autocast.common.http import open_session
from autocast.common.progress import track
from autocast.common.settings import Settings
from autocast.common.store import Store
from autocast.common.work import Report
from autocast.questions.negation.checks import find_generated_fault
from autocast.questions.negation.rules import MAX_PARSED_CHARACTERS
from autocast.questions.negation.saved import ANSWERS, Entries, key_of, read_entries, update_entries

_INSTRUCTIONS = (
    "The user sends a yes-or-no forecasting question. Reply with one question whose answer is "
    "yes in exactly the cases in which the answer to theirs is no. Change as few words as you "
    "can. Keep every name, figure and date, and leave any condition as it is. Mind scope: the "
    "opposite of 'any' is 'no', that of 'at least 3' is 'fewer than 3', and that of 'A and B' is "
    "'not both A and B'. Reply with the question alone, on one line."
)
_RETRY = Retry(
    total=4,
    backoff_factor=0.5,
    status_forcelist=(408, 429, 500, 502, 503, 504),
    allowed_methods=("POST",),
    raise_on_status=False,
    retry_after_max=300,
)
# What a server says of one prompt, such as one that its content filter stops.
_PROMPT_REFUSED = (400, 413, 422)
_ANSWERS_BETWEEN_SAVES = 20


class NegatorSettings(Settings):
    # The address before `/chat/completions`, such as http://localhost:8000/v1.
    negator_url: HttpUrl | None = None
    negator_model: str = ""
    negator_key: SecretStr = SecretStr("")
    negator_timeout_seconds: PositiveFloat = 120

    @model_validator(mode="after")
    def _check(self) -> Self:
        url, key = self.negator_url, self.negator_key.get_secret_value().strip()
        if url and not self.negator_model:
            raise ValueError("set AUTOCAST_NEGATOR_MODEL along with AUTOCAST_NEGATOR_URL")
        if url and (url.username or url.password or url.query):
            raise ValueError("AUTOCAST_NEGATOR_URL takes no login or query; use …_NEGATOR_KEY")
        if not (key.isascii() and key.isprintable()):
            raise ValueError("AUTOCAST_NEGATOR_KEY has a character that no header can hold")
        return self


def ask_endpoint(store: Store, texts: Iterable[str], settings: NegatorSettings) -> Report:
    """Save a checked answer for each text that has none. A model is asked about a text once."""
    saved = read_entries(store, ANSWERS)
    keys = sorted({key_of(text) for text in texts if len(text) <= MAX_PARSED_CHARACTERS})
    pending = [key for key in keys if saved.get(key, {}).get("model") != settings.negator_model]
    report = Report("negator", current=len(keys) - len(pending), counts={"refused": 0})
    unsaved: Entries = {}
    try:
        with open_session(_RETRY) as session:
            # With no `auth`, requests would swap in a password from ~/.netrc.
            session.auth = lambda request: request
            for key in track(pending, "negator", len(pending)):
                try:
                    answer = _ask(session, settings, key)
                except _PromptRefusedError as error:
                    report.failed[key] = str(error)
                    continue
                is_refused = find_generated_fault(key, answer) is not None
                negated = None if is_refused else answer
                unsaved[key] = {"model": settings.negator_model, "negated": negated}
                report.built.append(key)
                report.counts["refused"] += is_refused
                if len(unsaved) >= _ANSWERS_BETWEEN_SAVES:
                    update_entries(store, ANSWERS, unsaved)
                    unsaved.clear()
    except AutocastError as error:
        left = len(pending) - len(report.built) - len(report.failed)
        report.failed[f"({left:,} not asked)"] = str(error)
    finally:
        update_entries(store, ANSWERS, unsaved)
    return report


class _PromptRefusedError(AutocastError):
    pass


def _ask(session: requests.Session, settings: NegatorSettings, question: str) -> str:
    url = f"{str(settings.negator_url).rstrip('/')}/chat/completions"
    key = settings.negator_key.get_secret_value().strip()
    messages = [{"role": "system", "content": _INSTRUCTIONS}, {"role": "user", "content": question}]
    remedy = "Check the AUTOCAST_NEGATOR_* settings and run this again."
    # No error quotes the server, because servers repeat a key that they refuse.
    try:
        response = session.post(
            url,
            json={"model": settings.negator_model, "messages": messages},
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=settings.negator_timeout_seconds,
            allow_redirects=False,
        )
    except requests.RequestException as error:
        raise AutocastError(f"{url} gave no answer ({type(error).__name__}). {remedy}") from None
    if response.status_code in _PROMPT_REFUSED:
        raise _PromptRefusedError(
            f"{url} answered HTTP {response.status_code}. Check the model's name, or give this "
            "question a reviewed negation."
        )
    if response.status_code != 200:
        raise AutocastError(f"{url} answered HTTP {response.status_code}. {remedy}")
    try:
        # The content is null where the model declines.
        return str(response.json()["choices"][0]["message"]["content"] or "").strip()
    except (ValueError, LookupError, TypeError):
        raise AutocastError(f"{url} did not answer with a chat completion. {remedy}") from None
