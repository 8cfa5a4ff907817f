import shutil

import pytest

from autocast.common.store import Store
from autocast.corpus.build import build_corpus
from autocast.corpus.settings import CorpusSettings
from autocast.index.retrieval import retrieve
from autocast.index.shards import build_shards
from autocast.questions.imports import import_questions


@pytest.fixture(scope="session")
def _built_sample(tmp_path_factory, sample):
    store = Store(tmp_path_factory.mktemp("built"))
    build_corpus(
        store, sample.first_day, sample.last_day, CorpusSettings(source=str(sample.source))
    )
    import_questions(store, [sample.questions])
    build_shards(store)
    retrieve(store)
    return store


@pytest.fixture
def built(_built_sample, store):
    """The `store` fixture, holding the sample from its WARCs up to retrieval."""
    shutil.copytree(_built_sample.root, store.root)
    return store
