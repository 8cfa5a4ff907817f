import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from autocast.common.errors import AutocastError
from autocast.models.proficiency.reading import read_forecasts
from autocast.models.proficiency.scoring import forecast_rows
from autocast.models.proficiency.study import Item, load_study

HEADER = "forecaster,item,quantile,value\n"
LONG = ["Ada,gas,0.05,1.5", "Ada,gas,0.5,1200", "Ada\xa0,oil,0.5,-3", "Bo,gas,5E-02,2"]
EXPECTED = [
    ("Ada", "gas", 0.05, 1.5),
    ("Ada", "gas", 0.5, 1200),
    ("Ada", "oil", 0.5, -3),
    ("Bo", "gas", 0.05, 2),
]


def save(folder, text, name="forecasts.csv"):
    (folder / name).write_text(text, "utf-8")
    return folder / name


def read(path):
    rows = forecast_rows(read_forecasts(path))
    return [(row["forecaster"], row["item"], row["quantile"], row["value"]) for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        "Person;Question;Percentile;Forecast\nAda;gas;5;1,5\nAda ;gas;50;1.200\n"
        "Ada;oil;50%;-3\nBo;gas;5;2%\nBo;gas;50;NA\nCy;gas;5;\n",
        'forecaster,item,q05,q50,attempt 2\nAda,gas,1.5,"$1,200",9\nAda,oil,,-3,9\nBo,gas,2,,9\n',
        "Unnamed: 0,id,item,5th percentile,Median\n0,Ada,gas,1.5,1200\n1,Ada,oil,,-3\n2,Bo,gas,2\n",
        "model,item,forecast_0.05,forecast_0.5\nAda,gas,1.5,1200\nAda,oil,,-3\nBo,gas,2,\n",
        "My survey\nparticipant,gas_q05,gas_q50,oil_5%,oil_50%\nAda,1.5,1200,,-3\nBo,2,,,\n",
    ],
)
def test_long_and_wide_forms(tmp_path, text):
    assert read(save(tmp_path, text)) == EXPECTED


@pytest.mark.parametrize(
    ("text", "level", "value"),
    [
        (HEADER + "Ada,gas,50,3.142", 0.5, 3.142),
        (HEADER + 'Ada,gas,0.5,"3,142"', 0.5, 3142),
        (HEADER + "Ada,gas,97.500,1", 0.975, 1),
        (HEADER + "Ada,gas,0.025,1", 0.025, 1),
        (HEADER.replace(",", ";") + "Ada;gas;0,5;3.142", 0.5, 3142),
    ],
)
def test_three_digits_after_a_mark(tmp_path, text, level, value):
    assert read(save(tmp_path, text)) == [("Ada", "gas", level, value)]


@given(st.permutations(LONG + LONG[:2]))
def test_order_and_exact_repeats_do_not_matter(tmp_path_factory, lines):
    assert read(save(tmp_path_factory.getbasetemp(), HEADER + "\n".join(lines))) == EXPECTED


def test_a_workbook_and_parquet(tmp_path):
    workbook = openpyxl.Workbook()
    rows = ["Ada", "gas", 1.5, 1200], ["Ada", "oil", None, -3], ["Bo", "gas", 2]
    for row in (["forecaster", "item", 0.05, 0.5], *rows):
        workbook.active.append(row)
    workbook.save(tmp_path / "wide.xlsx")
    table = pa.table([*zip(*EXPECTED, strict=True)], names=HEADER.strip().split(","))
    table = table.set_column(2, "quantile", table["quantile"].cast(pa.float32()))
    pq.write_table(table, tmp_path / "long.parquet")
    assert read(tmp_path / "wide.xlsx") == read(tmp_path / "long.parquet") == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "Ada,gas,0.5,lots", "line 2: 'lots' is not a number"),
        (HEADER + 'Ada,gas,50,"1,200"', "thousands or decimals"),
        ("forecaster;item;0.05;0.5\nAda;gas;900;1.200", "line 2: the point in '1.200' may mark"),
        (HEADER + "Ada,gas,0.5,1e200", "beyond the limit"),
        (HEADER + "Ada,gas,0.5,1,200", "line 2: it has more cells"),
        (HEADER + "Ada,gas,0,1", "not a quantile level"),
        (HEADER + "Ada,gas,0.5,1\n,gas,0.5,2", "line 3: a value has no forecaster"),
        (HEADER + "Ada,gas,0.5,1\nAda,gas,50%,2", "line 2 and line 3: Ada has two values"),
        (HEADER + "".join(f"Ada,gas,{n / 202},1\n" for n in range(1, 202)), "over 200 quantiles"),
        ("forecaster,item,q50,q50\nAda,gas,1,2", "two values"),
        ("forecaster,item,q1,q2,q3\nAda,gas,1,2,3", "look like ranks"),
        ("forecaster,item,low,high\nAda,gas,1,2", "holds no forecast"),
        ('{"forecaster": "Ada", "value": [1, 2]}', "holds a list"),
    ],
)
def test_bad_forecasts_name_the_cause(tmp_path, text, message):
    with pytest.raises(AutocastError, match=message):
        read(save(tmp_path, text))


def test_the_first_answer_is_from_the_earliest_wave(tmp_path):
    text = "forecaster,item,wave,q50\nAda,gas,week 10,1\nAda,gas,week 2,2\nBo,gas,week 10,3\n"
    assert read_forecasts(save(tmp_path, text)).first_answers().value.tolist() == [2, 3]


@pytest.fixture
def files(tmp_path):
    lines = [
        f"{name},{item},{wave},{team},{value}"
        for item, wave in (("gas", 1), ("oil", 1), ("tin", 2))
        for name, team, value in (("Ada", "red", 1), ("Bo", "red", 4), ("Cy", "blue", 90))
    ]
    forecasts = save(tmp_path, "\n".join(["forecaster,item,wave,team,q50", *lines]))
    items = "item,Outcome,Historical SD,kind\ngas,2,0.5,fuel\noil,3,,Fuel\ntin,,,metal\n"
    return forecasts, save(tmp_path, items, "items.csv")


def test_an_sd_is_given_or_from_a_series_or_estimated_and_said_so(files, tmp_path):
    series = save(tmp_path, "item,value\ngas,1\ngas,9\noil,1\noil,3\noil,5\noil,\n", "past.csv")
    study = load_study(*files, series=series, group="team")
    assert study.items == {
        "gas": Item(2, 2, 0.5, "given"),
        "oil": Item(3, 3, 2, "series"),
        "tin": Item(None, 4, 3, "estimated"),
    }
    assert study.scaled()[:3].tolist() == [-2, -1, -1]
    assert [note[-8:] for note in study.notes] == ["for tin."] * 2
    assert study.groups == {"Ada": "red", "Bo": "red", "Cy": "blue"}


def test_the_case_of_names_does_not_matter(files, tmp_path):
    series = save(tmp_path, "item,value\noil,1\noil,3", "past.csv")
    clean = load_study(*files, series=series, group="team")
    files[0].write_text(files[0].read_text().replace("Bo,tin,2,red", "BO,Tin,2,Red"))
    for path in (files[1], series):
        path.write_text(path.read_text().upper())
    study = load_study(*files, series=series, group="team")
    assert (study.items, study.groups) == (clean.items, clean.groups)
    assert forecast_rows(study.forecasts) == forecast_rows(clean.forecasts)


@pytest.mark.parametrize(
    "choice",
    [
        {"waves": ["1"]},
        {"only_items": ["gas", "oil"]},
        {"skip_items": ["tin"]},
        {"where": {"kind": "fuel"}},
    ],
)
def test_waves_and_items_can_be_chosen(files, choice):
    assert load_study(*files, **choice).forecasts.items == ["gas", "oil"]


@pytest.mark.parametrize(
    ("items", "choice", "message"),
    [
        ("gas,1,1\noil,1,1", {}, "no row for tin"),
        ("gas,1,1\ngas,2,1", {}, "line 3: gas has two rows"),
        ("gas,1,0", {"only_items": ["gas"]}, r"SD of gas \(given\) is 0"),
        ("gas,1,1", {"waves": ["3"]}, "no wave 3. The forecasts have: 1, 2"),
        ("gas,1,1", {"skip_items": ["gsa"]}, "no item gsa"),
    ],
)
def test_bad_items_and_choices_name_the_cause(files, items, choice, message):
    files[1].write_text(f"item,resolution,sd\n{items}")
    with pytest.raises(AutocastError, match=message):
        load_study(*files, **choice)
