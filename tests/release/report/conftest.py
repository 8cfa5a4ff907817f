import shutil

import pytest

from autocast.common.store import Store
from tests.release.report.world import fill


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    """A synthetic store. Do not change it."""
    store = Store(tmp_path_factory.mktemp("world"))
    fill(store, tmp_path_factory.mktemp("inputs"))
    return store


@pytest.fixture
def filled(world, store):
    shutil.copytree(world.root, store.root)
    return store
