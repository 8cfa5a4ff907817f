"""The one way that Autocast talks HTTP."""

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

USER_AGENT = "Autocast/0.1 (forecasting benchmark builder)"


def open_session(retry: Retry) -> requests.Session:
    """A session that says who we are and retries as told. Pass a timeout to every request."""
    session = requests.Session()
    session.headers["User-Agent"] = USER_AGENT
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry))
    return session
