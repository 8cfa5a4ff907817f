import os
import subprocess
import sys

from autocast.common.schemas import ARTICLES
from autocast.models.runs import Run
from tests.models.world import make_world
from tests.support import require_models_extra
from tests.synthetic import on, put_day

SCRIPT = """
import sys
from autocast.flows.training import train
train("world", "tiny", sys.argv[1], skip_missing_articles=True)
"""


def test_the_flow_can_train_on_a_release_whose_articles_were_taken_down(store, prefect):
    require_models_extra()
    make_world(store)
    gone, *rest = store.read_table(ARTICLES.path(day := on("2020-02-06"))).to_pylist()
    put_day(store, ARTICLES, day, rest)
    subprocess.run(
        [sys.executable, "-c", SCRIPT, store.root], env=os.environ | prefect.env, check=True
    )
    static, temporal = (Run.open(store, "world", name) for name in Run.names(store, "world"))
    assert temporal.record["reader"] == static.name
    assert temporal.record["missing_articles"] == [gone["article_id"]]
