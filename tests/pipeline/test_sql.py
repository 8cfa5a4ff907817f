import duckdb
import pytest

from autocast.common.errors import AutocastError
from autocast.pipeline.sql import query
from tests.support import json_lines
from tests.synthetic import on, put_articles


def test_duckdb_alone_reads_the_same_articles(built):
    columns = "SELECT article_id, day, url, title, text FROM {} ORDER BY article_id"
    alone = duckdb.sql(columns.format(f"read_parquet('{built.root}/corpus/articles/*/*.parquet')"))
    ours = [tuple(row.values()) for row in query(built, columns.format("articles"))]
    assert alone.fetchall() == ours
    assert len(ours) == 80


def test_days_are_utc_whatever_the_machines_zone(cli, built):
    sql = "SELECT min(crawled_at) AS first, min(crawled_at)::DATE AS day FROM articles"
    [row] = json_lines(cli("sql", sql, "--json", env={"TZ": "Pacific/Honolulu"}).stdout)
    assert row == {"first": "2020-03-01T06:00:00+00:00", "day": "2020-03-01"}


def test_tables_not_yet_written_are_empty_and_s3_is_read(s3_store):
    put_articles(s3_store, on("2020-01-01"), [{"text": "One"}])
    sql = "SELECT text, day, (SELECT count(*) FROM retrieved) AS hits FROM articles"
    assert list(query(s3_store, sql)) == [{"text": "One", "day": on("2020-01-01"), "hits": 0}]


def test_columns_that_share_a_name_are_both_kept(store):
    [row] = query(store, "SELECT 1 AS a, 2 AS a")
    assert list(row.values()) == [1, 2]


def test_a_bad_query_lists_the_tables(store):
    with pytest.raises(AutocastError, match="The tables are articles, questions"):
        list(query(store, "FROM article"))


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT n::TINYINT FROM (SELECT range // 20000 AS n FROM range(3000000))",
        "SELECT TIMESTAMP '12000-01-01'",
    ],
)
def test_a_fault_met_while_rows_are_streamed_is_explained(store, sql):
    with pytest.raises(AutocastError, match="range"):
        for _ in query(store, sql):
            pass


def test_publishers_text_cannot_drive_the_terminal(cli, store):
    put_articles(store, on("2020-01-01"), [{"text": "\x1b[2J[bold]Hello[/bold]"}])
    assert " [2J[bold]Hello[/bold]" in cli("sql", "SELECT text FROM articles").stdout


def test_output_is_utf8_whatever_the_locale(cli, store):
    put_articles(store, on("2020-01-01"), [{"text": "“Москва”"}])
    assert "“Москва”" in cli("sql", "FROM articles", env={"PYTHONIOENCODING": "ascii"}).stdout


def test_a_long_table_has_a_line_for_each_row_and_is_not_held_back(cli, store):
    put_articles(store, on("2020-01-01"), [{"text": "Hello"}])
    # A day of year 12000 cannot be read, so the second batch of rows fails.
    late = "CASE WHEN range = 10000 THEN TIMESTAMP '12000-01-01' END AS late"
    sql = f"SELECT range AS n, 'Two\nlines\x1b' AS text, {late} FROM range(10001)"
    done = cli("sql", sql, check=False)
    names, _rule, *lines = done.stdout.splitlines()
    assert names == "n     text        late"
    assert (lines[0], lines[-1], len(lines)) == ("0     Two lines", "9999   Two lines", 10_000)
    assert done.returncode == 1
