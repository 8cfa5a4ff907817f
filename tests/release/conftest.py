import shutil

import pytest

from autocast.common.releases import Release
from autocast.common.store import Store
from tests.release.world import fill, seal


@pytest.fixture(scope="session")
def _sealed(tmp_path_factory):
    store = fill(Store(tmp_path_factory.mktemp("sealed")))
    seal(store, "open")
    seal(store, "held", hold_back=True)
    return store


@pytest.fixture
def release(_sealed, store):
    """An ordinary release, in the `store` fixture."""
    shutil.copytree(_sealed.root, store.root)
    return Release.open(store, "open")


@pytest.fixture
def held(release):
    """The same with its test answers held back."""
    return Release.open(release.store, "held")
