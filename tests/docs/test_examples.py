"""Every example in the manual runs, in its page's order, on synthetic data and loopback servers.

A new example must run too, or else be listed in `NOT_RUN`. `inputs.py` writes the files it names.
"""

import json
import multiprocessing
import re
import shlex
import shutil
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest
import typer

from autocast.cli.main import app
from tests.docs.inputs import write_inputs
from tests.docs.pages import PAGES, commands, examples
from tests.docs.terminal import follow
from tests.questions.fetch import sites
from tests.support import unavailable

# The sample is of 1 to 20 March 2020.
SUBSTITUTIONS = {
    r"--from \S+ --to \S+": "--from 2020-03-01 --to 2020-03-20",
    r"--cutoff \S+": "--cutoff 2020-03-13",
    r"--until \S+": "--until 2020-03-20",
    r"--as-of \S+": "--as-of 2020-03-19",
    r"date\(2020, 1, 14\)": "date(2020, 3, 2)",
    r"\bM3531\b": "M9000017",
    r"\bMODEL\b": "fid-static",
    r"\bcpu\b": "tiny",
    r"…$": sites.TOKEN,
    r"http://127.0.0.1:8000": "$AUTOCAST_SOURCE",
    r"/data/autocast|ROOT(?=/)": "autocast-data",
    r"~/|\.tools/bin/uv run (?=autocast)": "",
}

NOT_RUN = {
    r"pip install|uv (sync|build)|bin/activate|excludes\.txt": "installs",
    r"uv run pytest": "runs this test",
    r"python -m benchmarks": "needs the real data",
    r"python -m http\.server|prefect (server|worker) start": "never ends",
    r"^prefect .*deploy": "needs workers; tests/flows/test_build.py starts some",
    r"^dask |--scheduler": "needs a cluster; tests/flows/test_cluster.py starts one",
    r"^duckdb |^from pyserini": "is a program that Autocast does not install",
}

# What is in the store when a page begins: one of `STORES`, and then more commands.
STORES = {
    "empty": "",
    "imported": "autocast corpus build --from 2020-03-01 --to 2020-03-20\n"
    "autocast questions import converted",
    "indexed": "autocast index build && autocast index retrieve",
}
BACKTEST = "autocast release create backtest --cutoff 2020-03-13"
STARTS = {
    "architecture.md": ("imported", ""),
    "data-model.md": ("indexed", ""),
    "figures.md": ("indexed", BACKTEST),
    "intervals.md": ("empty", "autocast proficiency fit forecasts.csv --items items.csv --out fit"),
    "models.md": ("indexed", f"{BACKTEST} && autocast train t5 --release backtest --preset tiny"),
    "negation.md": ("imported", "rm -r autocast-data/manifests/questions*"),
    "release.md": ("indexed", "autocast release create 2022-07 --cutoff 2020-03-17"),
    "report.md": ("indexed", "autocast release create may --cutoff 2020-03-13"),
    "retrieval.md": ("imported", ""),
}


def is_run(example):
    return not any(re.search(pattern, example.code) for pattern in NOT_RUN)


def substituted(example):
    code = example.code
    for pattern, text in SUBSTITUTIONS.items():
        code = re.sub(pattern, text, code)
    hosts = re.findall(r"\w://([^/\s:'\"]+)", code)
    assert all(host.endswith(".example") for host in hosts), f"{code} names a real host"
    return replace(example, code=code)


@pytest.fixture(scope="module")
def terminal(tmp_path_factory):
    """Calls a function in the examples' own process, because commands change theirs."""
    with pytest.MonkeyPatch.context() as patch:
        # The first flow starts a Prefect server, which lasts as long as that process.
        patch.setenv("PREFECT_HOME", str(tmp_path_factory.mktemp("prefect")))
        patch.setenv("HF_HUB_OFFLINE", "1")
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            yield lambda function, *arguments: process.submit(function, *arguments).result()


@pytest.fixture(scope="module")
def folders(terminal, sample, tmp_path_factory):
    """For each of `STORES`, a working folder that holds it and the examples' input files."""
    terminal(write_inputs, folder := tmp_path_factory.mktemp("inputs"), sample)
    settings = {"AUTOCAST_SOURCE": str(sample.source), "AUTOCAST_WORKERS": "1"}
    made = {}
    for name, script in STORES.items():
        folder = made[name] = shutil.copytree(folder, tmp_path_factory.mktemp(name) / "work")
        terminal(follow, commands(script), folder, settings)
    return made


@pytest.fixture
def settings(serve, folders, sample, tmp_path):
    """Every address that has a default is on loopback."""
    files = serve(partial(SimpleHTTPRequestHandler, directory=folders["empty"]))
    metaculus = sites.Metaculus(serve)
    for post in json.loads(sample.questions.read_text())["results"]:
        metaculus.put(sites.post(post["id"]) | post)
    return {
        "AUTOCAST_SOURCE": f"{files}/DATA/news/pages",
        "AUTOCAST_METACULUS_URL": metaculus.url,
        "AUTOCAST_GJOPEN_URL": sites.Site(serve).url,
        "AUTOCAST_FETCH_REQUESTS_PER_MINUTE": "1e9",
        "AUTOCAST_INTERVALQA_DOWNLOADS": str(tmp_path / "downloads"),
        "AUTOCAST_RERANKER": "reranker",
        "AUTOCAST_WORKERS": "1",
        "HF_DATASETS_CACHE": str(tmp_path / "datasets"),
    } | {
        f"AUTOCAST_{source}_URL": f"{files}/publisher"
        for source in ("SQUAD", "GSM8K", "MMLU", "TRIVIAQA")
    }


@pytest.mark.parametrize("page", [page for page in sorted(PAGES) if any(examples(page))])
def test_the_examples_run_and_do_something(page, terminal, folders, settings, tmp_path):
    store, script = STARTS.get(page, ("empty", ""))
    folder = shutil.copytree(folders[store], tmp_path / "work")
    steps = [*commands(script), *map(substituted, filter(is_run, examples(page)))]
    try:
        terminal(follow, steps, folder, settings)
    except AssertionError as error:
        if missing := re.search(r"`\w+` extra|No module named '(?!autocast).*", str(error)):
            unavailable(f"the rest of {page} needs what is not installed: {missing[0]}")
        raise


def test_what_is_not_run_still_parses():
    for example in (each for page in PAGES for each in examples(page) if not is_run(each)):
        if example.code.startswith("autocast "):
            name, *words = shlex.split(example.code)
            command = typer.main.get_command(app)
            while hasattr(command, "commands"):
                name, *words = words
                command = command.commands[name]
            command.make_context(name, words)
        elif example.language == "python":
            compile(example.code, "example", "exec")


@pytest.mark.parametrize("pattern", [*SUBSTITUTIONS, *NOT_RUN])
def test_each_exception_is_still_needed(pattern):
    assert any(re.search(pattern, each.code) for page in PAGES for each in examples(page))
