"""The stage that turns one WARC file of a source into sightings and staged text."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial

from autocast.common.manifests import Built, Manifest, Recipe, read_manifests
from autocast.common.store import Store
from autocast.common.work import Job, Stage
from autocast.corpus.download import download
from autocast.corpus.extract import Tally, read_articles
from autocast.corpus.extraction.pages import EXTRACTOR_VERSION
from autocast.corpus.guard import borrow_guard
from autocast.corpus.settings import CorpusSettings
from autocast.corpus.sightings import WARCS
from autocast.corpus.staging import stage_articles

STAGE = Stage(WARCS)
_VERSION = 1


def plan_warcs(
    store: Store,
    paths: Iterable[str],
    settings: CorpusSettings,
    manifests: Mapping[str, Manifest] | None = None,
) -> list[Job]:
    """A job for each listed path. Its unit is the file's name, whichever source serves it."""
    manifests = manifests or read_manifests(store, WARCS)
    return [_job(store, path, settings, manifests.get(unit_of(path))) for path in paths]


def plan_repairs(
    store: Store, settings: CorpusSettings, manifests: Mapping[str, Manifest]
) -> list[Job]:
    """Jobs for files that were extracted once and are marked undone, with the filters of then."""
    jobs = []
    for manifest in manifests.values():
        if manifest.error is not None and manifest.recipe is not None:
            then = CorpusSettings.load(**settings.model_dump() | manifest.recipe.settings)
            jobs.append(_job(store, manifest.built.details["path"], then, manifest))
    return jobs


def unit_of(path: str) -> str:
    return path.rpartition("/")[2]


def _job(store: Store, path: str, settings: CorpusSettings, previous: Manifest | None) -> Job:
    recipe = Recipe(
        _VERSION + EXTRACTOR_VERSION,
        settings.filters() | {"extractor": settings.extractor},
        {"extractor_version": str(EXTRACTOR_VERSION)},
    )
    if previous is not None and previous.built.details.get("damage"):
        settings = settings.model_copy(update={"accept_damaged": frozenset({path})})
    return Job(unit_of(path), recipe, partial(_extract_warc, store, path, settings))


def _extract_warc(store: Store, path: str, settings: CorpusSettings) -> Built:
    tally = Tally()
    with closing(download(settings, path)) as chunks, borrow_guard() as guard:
        articles = read_articles(chunks, path, settings, tally, guard)
        built = stage_articles(store, unit_of(path), articles)
    details = built.details | {"path": path} | ({"damage": tally.damage[0]} if tally.damage else {})
    return replace(built, counts=dict(tally.counts), details=details)
