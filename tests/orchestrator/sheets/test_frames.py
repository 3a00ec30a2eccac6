"""DataFrames in and out of the Python API."""

import re

import numpy as np
import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evohedra import InputError, Outcome, Problem
from evohedra.sheets import frame_points
from helpers import NO_MODEL, category, drive, mixture, number, spec, start

VARIABLES = [
    category("support", ["SiO2", "007"]),
    number("washes", 1, 5, "integer", when={"support": ["SiO2"]}),
    mixture(["Pt", "Ni", "Co"], total=100, step=1),
]
POINTS = [
    {"support": "SiO2", "washes": 2, "Pt": 40, "Ni": 60},
    {"support": "007", "Ni": 10, "Co": 90},
]


@pytest.fixture
def campaign():
    with start(spec(VARIABLES, **NO_MODEL)) as campaign:
        yield campaign


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    store = tmp_path_factory.mktemp("frames") / "store.db"
    with start(spec(VARIABLES, batch=20), store) as campaign:
        drive(campaign, lambda point: point["Pt"], 1)
        yield campaign


@pytest.mark.parametrize(
    "reshape",
    [
        lambda frame: frame,
        lambda frame: frame.set_index("id"),
        lambda frame: frame.set_index("id").rename_axis(None),
        lambda frame: frame.set_index(["id", "support"]),
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.astype({"y": "float32", "support": "category", "Pt": "int16"}),
        lambda frame: frame.assign(when=pandas.Timestamp("2026-03-01"), peaks=[[1, 2]] * 4)[::-1],
        lambda frame: frame.set_index("id")["y"].rename(None),
    ],
)
def test_the_frame_from_ask_is_told_with_its_results_added(campaign, reshape):
    jobs = campaign.ask()
    receipt = campaign.tell(reshape(jobs.to_frame().assign(y=[0.1, 2, np.nan, 4])), note="Monday")
    assert receipt.summary.startswith("4 matched, 3 measured, 1 still empty")
    (stored,) = campaign.revisions(jobs[0].id)
    assert (stored.values, stored.point, stored.note) == ({"y": 0.1}, jobs[0].point, "Monday")
    assert campaign.ask() == [jobs[2]]


def test_a_frame_and_its_file_get_the_same_receipt(campaign):
    frame = campaign.ask().to_frame().assign(y=[1.5, "failed", "unmakeable", pandas.NA])
    frame.loc[0, "Pt"] = abs(frame.loc[0, "Pt"] - 0.5)
    frame.to_csv("plate.csv")
    from_file = campaign.tell_plate("plate.csv", dry_run=True)
    assert campaign.tell_plate(frame, dry_run=True) == from_file
    assert len(from_file.dosed_differently) == len(from_file.failed) == 1


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: f.assign(y=[1, 2, "n.d.", 4]), "row 2, column 'y': 'n.d.' is not a number."),
        (lambda f: f.assign(y=[1, np.inf, 3, 4]), "row 1, column 'y': inf is too large"),
        (lambda f: f.assign(y=True), "row 0, column 'y': 'True' is not a number."),
        (lambda f: f.assign(id=["x", None, "y", "z"]), "row 1, column 'id': the id is missing."),
        (lambda f: f.drop(columns="id"), "there is no column 'id'"),
        (lambda f: f.rename(columns={"y": "yy"}), "there is no column 'y'"),
        (lambda f: pandas.concat([f, f.assign(y=9)]), "the row at position 0 has this id"),
        (lambda f: pandas.concat([f, f[["y"]] + 1], axis=1), "several columns are 'y'"),
        (lambda f: pandas.concat({"run": f}, axis=1), "several levels"),
        (lambda f: pandas.DataFrame(), "the DataFrame: "),
        (lambda f: f.to_dict("records"), "not as dict"),
        (lambda f: "plate.csv", "use tell_plate"),
    ],
)
def test_a_bad_frame_is_refused_by_row_and_column(campaign, spoil, message):
    frame = campaign.ask().to_frame().assign(y=[1, 2, 3, 4])
    with pytest.raises(InputError, match=re.escape(message)):
        campaign.tell(spoil(frame))
    assert campaign.status().evaluated == 0


def test_an_imported_frame_is_the_same_as_its_file(campaign):
    frame = pandas.DataFrame(POINTS).assign(Ausbeute=[3, 4.5], day=pandas.Timestamp("2026-03-01"))
    with pytest.raises(InputError, match=re.escape("columns={'support': ...}")):
        campaign.import_results(frame.drop(columns="support"), {"y": "Ausbeute"})
    first = campaign.import_results(frame, {"y": "Ausbeute"})
    frame.to_csv("earlier.csv")
    assert campaign.import_results("earlier.csv", {"y": "Ausbeute"}).repeated == first.measured
    assert campaign.best().point == {"support": "007", "washes": None, "Pt": 0, "Ni": 10, "Co": 90}


def test_a_frame_is_added_and_gets_the_shared_value_of_the_plate():
    with start(spec([number("a"), number("oven", shared=True)], **NO_MODEL)) as campaign:
        oven = campaign.ask()[0].point["oven"]
        added = campaign.add(pandas.DataFrame({"a": [0.25, 0.75], "remark": "mine"}))
    assert added.to_frame().to_dict("list") == {
        "id": ["test-u001", "test-u002"],
        "a": [0.25, 0.75],
        "oven": [oven, oven],
    }


def test_frames_and_dicts_get_the_same_predictions(measured):
    frame = pandas.DataFrame(POINTS, index=["first", "Total"]).assign(remark="x")
    forecasts = measured.predict(frame)
    assert forecasts == measured.predict(POINTS)
    assert measured.predict(frame.loc["first"])[0].point == forecasts[0].point
    assert measured.predict(frame[:0]) == []
    table = forecasts.to_frame()
    assert table["predicted y"].tolist() == pytest.approx([40, 0], abs=3)
    assert table["predicted high y"].tolist() == [one.predicted["y"].high for one in forecasts]
    assert measured.rules(points=frame).answers == measured.rules(points=POINTS).answers


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: f.assign(support=["SiO", "007"]), "row 0, column 'support': 'SiO' is not one"),
        (lambda f: f.assign(washes=np.nan), "row 0, column 'washes': washes needs a value."),
        (lambda f: f.assign(Pt=[140, 0]), "row 0, column 'Pt': Pt is 140, which is impossible"),
        (lambda f: f.rename(columns={"Pt": "Ptt"}), "no column 'Pt'. Did you mean 'Ptt'?"),
        (lambda f: f.reindex([0, 7, 1]), "row 7: it has no values."),
        (lambda f: f.drop(columns="support"), "there is no column 'support'"),
        (lambda f: f.to_numpy(), "not as ndarray"),
    ],
)
def test_no_row_is_predicted_wrongly_or_passed_over(measured, spoil, message):
    with pytest.raises(InputError, match=re.escape(message)):
        measured.predict(spoil(pandas.DataFrame(POINTS)))


def test_our_columns_give_way_to_the_users_names():
    with start(spec([number("state"), number("generation")], **NO_MODEL)) as campaign:
        first, second, *_ = campaign.ask()
        campaign.tell([Outcome(id=first.id, values={"y": 1}), Outcome(id=second.id, error="leak")])
        best = campaign.front().to_frame().iloc[0]
        jobs = campaign.jobs().to_frame().set_index("id")
        history = campaign.revisions(first.id).to_frame()
        assert campaign.rows().to_frame().equals(pandas.DataFrame(campaign.rows()))
    assert (best["generation"], best["generation_"]) == (first.point["generation"], 1)
    assert jobs.loc[second.id, ["state_", "error"]].tolist() == ["failed", "leak"]
    assert history[["id", "y", "state_"]].to_numpy().tolist() == [[first.id, 1, "measured"]]


@pytest.mark.slow
@settings(max_examples=60)
@given(st.lists(st.one_of(st.floats(), st.integers(), st.text(max_size=4), st.none(), st.dates())))
def test_any_column_gives_a_point_for_each_row_or_a_plain_error(values):
    problem = Problem.from_dict(spec([number("a")]))
    frame = pandas.DataFrame({"a": pandas.Series(values, dtype=object)})
    try:
        points = frame_points.point_of_each_row(problem, frame, "")
    except InputError as error:
        assert str(error).startswith("the DataFrame, row ")
    else:
        assert len(points) == len(values)
