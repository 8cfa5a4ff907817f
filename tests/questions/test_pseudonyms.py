from autocast.common import schemas
from autocast.common.store import Store
from autocast.pipeline.status import status
from autocast.pipeline.verify import verify
from autocast.questions.cultivate.consensus import rebuild_consensus
from autocast.questions.imports import import_questions
from autocast.questions.records import Forecast
from tests.questions.sources import FERRY, export, load, released, rows, write
from tests.support import snapshot
from tests.synthetic import at

KEY = "questions/pseudonyms.key"


def forecast_on(day):
    return export(
        question_data="Question ID,Post ID,Question Title,Question Type,Open Time,"
        f"Scheduled Close Time\n1,1,{FERRY},binary,2020-01-01,2020-03-01\n",
        forecast_data="Question ID,Forecaster ID,Forecaster Username,Start Time,Probability Yes\n"
        f"1,5,Quillon,2020-01-0{day},0.3\n",
    )


def forecasters(store):
    return {row["forecaster"] for row in rows(store, schemas.FORECASTS)}


def test_a_pseudonym_is_stable_in_its_store_and_means_nothing_elsewhere(store, tmp_path):
    other = Store(tmp_path / "other")
    for each in (store, other):
        load(each, tmp_path, first=forecast_on(2))
        load(each, tmp_path, second=forecast_on(3))
    assert len(forecasters(store)) == 1
    assert forecasters(store) != forecasters(other)
    before = snapshot(store)
    load(store, tmp_path, first=forecast_on(2))
    assert snapshot(store) == before


def test_stores_given_one_key_agree(store, tmp_path):
    load(store, tmp_path, first=forecast_on(2))
    other = Store(tmp_path / "other")
    other.write_bytes(KEY, store.read_bytes(KEY))
    load(other, tmp_path, first=forecast_on(2))
    assert forecasters(other) == forecasters(store)


def test_a_lost_key_is_never_silently_replaced(store, tmp_path):
    load(store, tmp_path, release=[released()])
    assert not store.exists(KEY)
    load(store, tmp_path, first=forecast_on(2))
    key = store.read_bytes(KEY)
    store.delete(KEY)
    assert [each.stage for each in verify(store, mark=True) if each.failed] == ["pseudonyms"]
    path = write(tmp_path, "second", forecast_on(3))
    assert KEY in import_questions(store, [path])[0].failed[str(path)]
    store.write_bytes(KEY, key)
    assert not any(each.failed for each in verify(store) + status(store))
    load(store, tmp_path, second=forecast_on(3))
    assert len(forecasters(store)) == 1


def test_a_store_can_go_on_without_a_key_that_has_no_copy(store, tmp_path):
    load(store, tmp_path, first=forecast_on(2))
    store.delete(KEY)
    verify(store, mark=True)
    path = write(tmp_path, "second", forecast_on(3))
    assert "manifests/pseudonyms" in import_questions(store, [path])[0].failed[str(path)]
    store.delete_folder("manifests/pseudonyms")
    load(store, tmp_path, second=forecast_on(3))
    assert len(forecasters(store)) == 2


def test_a_rebuilt_crowd_does_not_depend_on_the_pseudonyms():
    def crowd(names):
        made = zip(names, (0.1, 0.9), strict=True)
        forecasts = [Forecast(name, at("2020-01-02"), {"yes": share}) for name, share in made]
        return rebuild_consensus(forecasts, ["yes"]).values.tolist()

    assert crowd("ab") == crowd("ba")
