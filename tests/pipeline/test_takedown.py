from autocast.corpus.build import build_corpus
from autocast.corpus.settings import CorpusSettings
from autocast.index.search import search
from autocast.pipeline.releasing import create_release
from autocast.pipeline.sql import query
from autocast.pipeline.status import status


def test_a_takedown_reaches_every_stage_names_releases_and_holds(cli, built, sample):
    create_release(built, "r1", sample.cutoff)
    [page] = query(built, "FROM articles WHERE title LIKE 'Fennow plans an airship%'")

    def places():
        found = search(built, page["title"], page["day"], limit=100)
        return [
            page["article_id"] in {row["article_id"] for row in rows}
            for rows in (
                query(built, "FROM articles"),
                query(built, "FROM retrieved"),
                map(vars, found),
            )
        ]

    assert places() == [True] * 3
    assert "release r1 pins 1 of" in cli("corpus", "takedown", page["url"]).stdout
    assert places() == [False] * 3
    assert all(stage.is_complete for stage in status(built))

    other_settings = CorpusSettings(source=str(sample.source), languages="en,de")
    assert build_corpus(built, page["day"], page["day"], other_settings)[0].built
    assert places() == [False] * 3
