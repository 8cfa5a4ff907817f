from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from autocast.common.errors import AutocastError
from autocast.corpus.settings import CorpusSettings
from autocast.pipeline.estimates import estimate_rebuild
from tests.support import json_lines
from tests.synthetic import on

MARCH = (on("2020-03-01"), on("2020-03-31"))


def test_a_dry_run_counts_a_folders_bytes_without_prefect_and_writes_nothing(cli, store, sample):
    days = ["--from", "2020-03-03", "--to", "2020-03-04"]
    command = ["rebuild", "--dry-run", *days, "--source", sample.source]
    done = cli(*command, "--json", env={"PYTHONPROFILEIMPORTTIME": "1"})
    [estimate] = json_lines(done.stdout)
    files = list(sample.source.rglob("CC-NEWS-2020030[234]*"))
    assert estimate["files"] == len(files) == 3
    assert estimate["download_bytes"] == sum(file.stat().st_size for file in files)
    assert {"pyarrow", "prefect"}.intersection(done.stderr.split()) == {"pyarrow"}
    assert "Core-hours" in cli(*command).stdout
    assert not Path(store.root).exists()


def test_only_what_is_left_is_counted_and_a_servers_files_count_as_full(built, sample, serve):
    source = serve(partial(SimpleHTTPRequestHandler, directory=sample.source))
    done = estimate_rebuild(built, *MARCH, CorpusSettings(source=source))
    assert (done.files, done.files_done, done.core_hours, done.store_bytes) == (0, 20, 0, 0)

    again = estimate_rebuild(built, *MARCH, CorpusSettings(source=source, languages="all"))
    assert (again.files, again.download_bytes, again.articles) == (20, 20 * 1023 * 2**20, 600_000)
    assert again.searches > 0
    assert 0.3 < again.core_hours < 1
    assert 0 < again.staging_bytes < again.store_bytes


def test_a_broken_listing_is_an_error_and_not_a_small_estimate(store, tmp_path):
    (month := tmp_path / "crawl-data/CC-NEWS/2020/03").mkdir(parents=True)
    (month / "warc.paths.gz").write_text("<Error/>")
    with pytest.raises(AutocastError, match="listing of 2020-03 failed"):
        estimate_rebuild(store, *MARCH, CorpusSettings(source=str(tmp_path)))
