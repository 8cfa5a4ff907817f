"""Turn the stored captures into the question tables. It needs no network."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from autocast.common.digests import digest_value
from autocast.common.manifests import Built, Recipe, read_manifests
from autocast.common.schemas import SET_ASIDE
from autocast.common.store import Store
from autocast.common.work import Job, Report, Runner, Stage, run_here, run_stage
from autocast.questions import captures
from autocast.questions.history import fetched_items
from autocast.questions.merge import merge
from autocast.questions.negation.resolve import negation_inputs
from autocast.questions.parsed import PARSED, parse_batch, parse_recipe, read_batch
from autocast.questions.records import SetAside
from autocast.questions.tables import write_tables

PARSE = Stage(captures.STAGE)
QUESTIONS = Stage("questions")

_VERSION = 2
_MOST_NAMED = 10
_NOTES = {
    "conflicts": 'Sources disagree on {:,} outcomes: see autocast sql "from conflicts".',
    "no_opening_time": "{:,} questions have no opening time, so no day on which to be forecast. "
    "Give their table an opened_at column, and import it with --replace.",
    "no_closing_time": "{:,} answered questions have no closing time, so no day is safe to "
    "forecast. Give their table a closed_at column, and import it with --replace.",
}


def plan_questions(store: Store) -> list[Job]:
    """The one job of the stage "questions", or none if nothing has been captured."""
    batches, loose = captures.batch_names(store), captures.loose_paths(store)
    if not (batches or loose or read_manifests(store, PARSE.name)):
        return []
    inputs = {
        "captures": digest_value([batches, loose]),
        "parsers": digest_value(vars(parse_recipe())),
        **negation_inputs(store),
    }
    return [Job("all", Recipe(_VERSION, inputs=inputs), partial(_build, store, batches))]


def build_questions(store: Store, runner: Runner = run_here) -> list[Report]:
    """Parse the captures that are new, then merge, negate and write the tables."""
    with store.lock("questions"):
        captures.pack_loose(store)
        batches = captures.batch_names(store)
        for name in store.names(PARSED):
            if name.partition(".")[0] not in batches:
                store.delete(f"{PARSED}/{name}")
        recipe = parse_recipe()
        jobs = [Job(batch, recipe, partial(parse_batch, store, batch)) for batch in batches]
        parsing = run_stage(store, PARSE, jobs, runner)
        if parsing.failed:
            # Tables without that batch would lose questions that they now hold.
            return [parsing]
        building = run_stage(store, QUESTIONS, plan_questions(store), runner)
        if building.built:
            building.notes += _notes(store, building.counts)
    return [parsing, building]


def faults_by_capture(store: Store) -> dict[str, str]:
    """Which records of each capture the last build could not use, and why."""
    manifests = read_manifests(store, QUESTIONS.name).values()
    return {name: why for each in manifests for name, why in each.built.details.items()}


def _build(store: Store, batches: list[str]) -> Built:
    fetched = [batch for batch in batches if batch.startswith(captures.FETCHED)]
    imported = [batch for batch in batches if batch.startswith(captures.IMPORTED)]
    items = [item for batch in imported for item in read_batch(store, batch)]
    merged = merge(items + fetched_items(store, fetched))
    faults: dict[str, list[SetAside]] = defaultdict(list)
    for each in merged.set_aside:
        if each.is_fault and each.capture_id:
            faults[each.capture_id].append(each)
    details = {capture_id: _name_rows(listed) for capture_id, listed in faults.items()}
    return replace(write_tables(store, merged), details=details)


def _name_rows(faults: Iterable[SetAside]) -> str:
    places: dict[str, list[str]] = defaultdict(list)
    for each in sorted(faults, key=SetAside.order):
        places[each.reason].append(each.place)
    named = [f"{_some(listed, ', ')}: {reason}" for reason, listed in places.items()]
    return _some(named, ". ")


def _some(names: Sequence[str], separator: str) -> str:
    more = [f"and {len(names) - _MOST_NAMED:,} more"] if len(names) > _MOST_NAMED else []
    return separator.join([*names[:_MOST_NAMED], *more])


def _notes(store: Store, counts: Mapping[str, int]) -> list[str]:
    notes = [note.format(counts[name]) for name, note in _NOTES.items() if counts[name]]
    if rows := SET_ASIDE.read(store).to_pylist():
        notes.append(f'{len(rows):,} records are set aside: see autocast sql "from set_aside".')
        first = {row["reason"]: row for row in reversed(rows)}
        for reason, count in Counter(row["reason"] for row in rows).most_common(_MOST_NAMED):
            more = f" (and {count - 1:,} more)" if count > 1 else ""
            notes.append(f"  {first[reason]['origin']}, {first[reason]['place']}{more}: {reason}")
    return notes
