"""Turn the stored captures into the question tables. It needs no network."""

from collections import Counter
from collections.abc import Mapping
from functools import partial

from autocast.common.digests import digest_value
from autocast.common.manifests import Built, Manifest, Recipe, read_manifests, write_manifest
from autocast.common.schemas import SET_ASIDE
from autocast.common.store import Store
from autocast.common.work import Job, Report, Runner, Stage, run_here, run_stage
from autocast.questions import captures
from autocast.questions.history import fetched_items
from autocast.questions.merge import merge
from autocast.questions.negation.resolve import negation_inputs
from autocast.questions.parsed import PARSED, parse_batch, parse_recipe, parsed_path, read_items
from autocast.questions.tables import write_tables

PARSE = Stage("question_records")
QUESTIONS = Stage("questions")

_VERSION = 1
_REASONS_NAMED = 5
_NOTES = {
    "conflicts": 'Sources disagree on {:,} outcomes: see autocast sql "from conflicts".',
    "no_opening_time": "{:,} questions have no opening time, so no day on which to be forecast. "
    "Give their table an opened_at column, and import it with --replace.",
    "no_closing_time": "{:,} answered questions have no closing time, so no day is safe to "
    "forecast. Give their table a closed_at column, and import it with --replace.",
}


def plan_questions(store: Store) -> list[Job]:
    """The one job of the stage "questions", or none if nothing has been captured."""
    batches, loose = captures.batch_names(store), store.names(captures.LOOSE)
    if not (batches or loose):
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
            if (replaced := name.partition(".")[0]) not in batches:
                # The same files may be imported again, and their batch would have the same name.
                write_manifest(store, PARSE.name, Manifest(replaced))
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


def unusable_captures(store: Store) -> dict[str, str]:
    """Why each capture that gave no record gave none, by its id."""
    details = (manifest.built.details for manifest in read_manifests(store, PARSE.name).values())
    return {name: why for each in details for name, why in each.get("unusable", {}).items()}


def _build(store: Store, batches: list[str]) -> Built:
    fetched = [batch for batch in batches if batch.startswith(captures.FETCHED)]
    imported = [batch for batch in batches if batch.startswith(captures.IMPORTED)]
    items = [item for batch in imported for item in read_items(store, parsed_path(batch))]
    return write_tables(store, merge(items + fetched_items(store, fetched)))


def _notes(store: Store, counts: Mapping[str, int]) -> list[str]:
    notes = [note.format(counts[name]) for name, note in _NOTES.items() if counts[name]]
    if rows := SET_ASIDE.read(store).to_pylist():
        notes.append(f'{len(rows):,} records are set aside: see autocast sql "from set_aside".')
        first = {row["reason"]: row for row in reversed(rows)}
        for reason, count in Counter(row["reason"] for row in rows).most_common(_REASONS_NAMED):
            more = f" (and {count - 1:,} more)" if count > 1 else ""
            notes.append(f"  {first[reason]['origin']}, {first[reason]['place']}{more}: {reason}")
    return notes
