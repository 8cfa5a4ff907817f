import pytest

from tests.questions.fetch import sites


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch, serve):
    """No test may reach a real platform, even by mistake."""
    decoy = sites.Site(serve)
    monkeypatch.setenv("AUTOCAST_FETCH_REQUESTS_PER_MINUTE", "1e9")
    for platform in ("METACULUS", "GJOPEN", "CSET"):
        monkeypatch.setenv(f"AUTOCAST_{platform}_URL", decoy.url)
    yield
    assert decoy.requests == []


def _configure(monkeypatch, platform, site, **credentials):
    for name, value in (credentials | {"url": site.url}).items():
        monkeypatch.setenv(f"AUTOCAST_{platform}_{name}".upper(), value)
    return site


@pytest.fixture
def metaculus(serve, monkeypatch):
    return _configure(monkeypatch, "metaculus", sites.Metaculus(serve), token=sites.TOKEN)


@pytest.fixture
def gjopen(serve, monkeypatch):
    site = sites.CultivateSite(serve)
    return _configure(monkeypatch, "gjopen", site, email=sites.EMAIL, password=sites.PASSWORD)


@pytest.fixture
def cset(serve, monkeypatch):
    site = sites.CultivateApi(serve)
    return _configure(monkeypatch, "cset", site, email=sites.EMAIL, password=sites.PASSWORD)
