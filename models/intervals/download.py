"""Fetch the sources of IntervalQA whose licences allow it, from their publishers."""

from __future__ import annotations

import math
from pathlib import Path

import requests
from urllib3.util import Retry

from autocast.common.errors import AutocastError
from autocast.common.http import open_session
from autocast.common.progress import track
from autocast.common.settings import Settings

NOT_DOWNLOADED = (
    "MATH, Jeopardy and the 80,000 Hours questions are not downloaded: no licence clearly allows "
    "it. Name your own copies beside the folder of downloads to include them."
)
_CHUNK_BYTES = 1 << 20
_TIMEOUT_SECONDS = 60


class DownloadSettings(Settings):
    """The address of each source's folder. Files are kept in `intervalqa_downloads`."""

    intervalqa_downloads: Path = Path("~/.cache/autocast/intervalqa")
    squad_url: str = "https://rajpurkar.github.io/SQuAD-explorer/dataset"
    gsm8k_url: str = (
        "https://raw.githubusercontent.com/openai/grade-school-math/"
        "3101c7d5072418e28b9008a6636bde82a006892c/grade_school_math/data"
    )
    triviaqa_url: str = "https://nlp.cs.washington.edu/triviaqa/data"
    mmlu_url: str = "https://people.eecs.berkeley.edu/~hendrycks"


_FILES = {
    "squad": ("train-v1.1.json", "dev-v1.1.json"),
    "gsm8k": ("train.jsonl", "test.jsonl"),
    "mmlu": ("data.tar",),
    "triviaqa": ("triviaqa-unfiltered.tar.gz",),
}


def download_sources(settings: DownloadSettings | None = None) -> Path:
    """Fetch the files that the folder of downloads lacks, and return that folder."""
    settings = settings or DownloadSettings.load()
    folder, faults = settings.intervalqa_downloads.expanduser(), []
    retry = Retry(3, backoff_factor=1, status_forcelist=(429, 500, 502, 503, 504))
    with open_session(retry) as session:
        # So that the length in the header is that of the file, and the time left is right.
        session.headers["Accept-Encoding"] = "identity"
        for source, names in _FILES.items():
            base = getattr(settings, f"{source}_url").rstrip("/")
            for name in names:
                try:
                    _fetch(session, f"{base}/{name}", folder / source / name)
                except requests.RequestException as error:
                    status = getattr(error.response, "status_code", type(error).__name__)
                    faults.append(f"{source}/{name} ({status}; AUTOCAST_{source.upper()}_URL)")
    if faults:
        raise AutocastError(
            f"Not downloaded: {', '.join(faults)}. Try again, set that variable to a mirror, or "
            f"build from the rest with `autocast intervals build {folder}`."
        )
    return folder


def _fetch(session: requests.Session, address: str, target: Path) -> None:
    if target.exists():
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    # Hidden, so that a build from the folder passes over what a killed download left.
    part = target.with_name(f".{target.name}")
    with session.get(address, stream=True, timeout=_TIMEOUT_SECONDS) as response:
        response.raise_for_status()
        if "html" in response.headers.get("Content-Type", ""):
            raise requests.exceptions.ContentDecodingError("A web page came instead of the file.")
        chunks = math.ceil(int(response.headers.get("Content-Length", 0)) / _CHUNK_BYTES)
        with part.open("wb") as file:
            file.writelines(track(response.iter_content(_CHUNK_BYTES), target.name, chunks))
    part.replace(target)
