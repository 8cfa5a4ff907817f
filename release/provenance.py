"""What a release was made from, and with what. It names no path, address or clock time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from importlib.metadata import distributions
from typing import Any

from autocast.common.digests import digest_value
from autocast.common.errors import AutocastError
from autocast.common.manifests import Manifest, read_manifests
from autocast.common.schemas import ARTICLES, RETRIEVED
from autocast.common.store import Store
from autocast.corpus.sightings import WARCS
from autocast.release.splits import Splits

_QUESTIONS = "questions"
_SOFTWARE = ("autocast", "pyarrow")


def damaged_input(path: str) -> AutocastError:
    return AutocastError(
        f"{path} is not the file that was built. Run `autocast verify --mark`, and build it again."
    )


def check_questions(store: Store) -> None:
    """A release names its inputs by the digests in their manifests, so those must be true."""
    for manifest in read_manifests(store, _QUESTIONS).values():
        for path, digest in manifest.built.outputs.items():
            if store.digest(path) != digest:
                raise damaged_input(path)


def input_digests(store: Store) -> dict[str, str]:
    return {
        stage: digest_value({u: m.built.outputs for u, m in read_manifests(store, stage).items()})
        for stage in (_QUESTIONS, ARTICLES.stage, RETRIEVED.stage)
    }


def provenance(store: Store, splits: Splits) -> dict[str, Any]:
    rows = (row for listed in splits.questions.values() for row in listed)
    platforms = Counter(row["platform"] for row in rows if row["negation_of"] is None)
    warcs, days = read_manifests(store, WARCS), [str(day) for day in ARTICLES.digests(store)]
    return {
        # A checkout that is run without being installed has no version.
        "software": {n: next((d.version for d in distributions(name=n)), None) for n in _SOFTWARE},
        "questions_by_platform": dict(sorted(platforms.items())),
        "corpus": {
            "days": len(days),
            "first_day": min(days, default=None),
            "last_day": max(days, default=None),
        },
        "extraction": _recipes(warcs.values(), "warcs", "extractor_version"),
        "retrieval": _recipes(read_manifests(store, RETRIEVED.stage).values(), "days"),
    }


def _recipes(manifests: Iterable[Manifest], units: str, *inputs: str) -> list[dict[str, Any]]:
    """Each distinct way in which a stage was run, and on how many units."""
    ways: dict[str, dict[str, Any]] = {}
    for recipe in (manifest.recipe for manifest in manifests if manifest.recipe):
        way = {"version": recipe.version, **recipe.settings}
        way |= {name: recipe.inputs.get(name) for name in inputs}
        ways.setdefault(digest_value(way), way | {units: 0})[units] += 1
    return [ways[digest] for digest in sorted(ways)]
