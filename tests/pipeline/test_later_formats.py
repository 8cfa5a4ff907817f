"""What a later Autocast has stored is refused by name, and neither misread nor overwritten."""

from dataclasses import replace

import pytest

from autocast.common.errors import AutocastError
from autocast.common.manifests import Built, Manifest, Recipe, read_manifests, write_manifest
from autocast.common.releases import Release
from autocast.common.work import Job, Stage, run_stage
from autocast.corpus.build import build_corpus
from autocast.corpus.pending import pending_days
from autocast.corpus.settings import CorpusSettings
from autocast.corpus.takedown_list import Takedowns
from autocast.index.shards import build_shards
from autocast.models.runs import Run
from autocast.pipeline.sql import query
from autocast.questions.build import build_questions
from autocast.questions.fetch.ledger import Ledger
from tests.support import snapshot

# Its other keys are laid out in ways that today's readers would take for damage.
LATER = b'{"format": 2, "entries": 7, "units": 7, "days": 7, "targets": 7}'
REFUSAL = r"has format 2, and this Autocast reads up to 1\. Upgrade Autocast"


@pytest.mark.parametrize(
    ("path", "use"),
    [
        ("format.json", lambda store: list(query(store, "FROM questions"))),
        ("format.json", lambda s: run_stage(s, Stage("any"), [Job("a", Recipe(1), Built)])),
        ("format.json", build_questions),
        ("manifests/shards.json", build_shards),
        ("manifests/shards/2020-03-02.json", build_shards),
        ("corpus/takedowns.json", Takedowns.read),
        ("corpus/pending.json", pending_days),
        ("questions/negations/overrides.json", build_questions),
        ("questions/fetch/metaculus.json", lambda store: Ledger.read(store, "metaculus")),
        ("releases/r1/release.json", lambda store: Release.open(store, "r1")),
        ("runs/models/r1/model/run.json", lambda store: Run.open(store, "r1", "model")),
    ],
)
def test_a_file_of_a_later_format_is_refused(built, path, use):
    write_manifest(built, "runs", Manifest("r1/model", Recipe(1)))
    built.write_bytes(path, LATER)
    before = snapshot(built)
    with pytest.raises(AutocastError, match=REFUSAL):
        use(built)
    assert snapshot(built) == before


def test_a_store_says_its_format_and_commands_refuse_a_later_one(built, cli):
    assert built.read_bytes("format.json") == b'{"format": 1}'
    built.write_bytes("format.json", LATER)
    assert "has format 2" in cli("verify", "--mark", check=False).stderr


def test_the_work_of_a_later_stage_version_is_not_done_again_the_old_way(built, sample):
    manifest = min(read_manifests(built, "warcs").values(), key=lambda each: each.unit)
    later = replace(manifest.recipe, version=manifest.recipe.version + 1)
    write_manifest(built, "warcs", replace(manifest, recipe=later))
    before = snapshot(built)
    settings = CorpusSettings(source=str(sample.source))
    with pytest.raises(AutocastError, match=rf"{manifest.unit} was built by a later Autocast"):
        build_corpus(built, sample.first_day, sample.first_day, settings)
    assert snapshot(built) == before
