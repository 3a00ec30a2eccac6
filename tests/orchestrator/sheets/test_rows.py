"""No row of data is lost, doubled or stored with an impossible value."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evohedra import Campaign, InputError, Problem, Source
from evohedra.drafts import datasets
from evohedra.engine import driver
from evohedra.import_export import repeats
from evohedra.sheets import recipes
from evohedra.sheets.experiments import Experiment
from evohedra.sheets.results import Told
from evohedra.state.repository import now
from evohedra_schemas.records import IMPORTED, Measurement
from helpers import NO_MODEL, category, mixture, number, spec, start

A, B = "test-g1-001", "test-g1-002"
OBJECTIVES = [
    {"name": "y", "goal": "maximize", "range": [0, 100]},
    {"name": "ee", "goal": "maximize"},
]


def sheet(text):
    return Source("old.csv", text.encode())


@pytest.fixture
def campaign():
    variables = [category("s", ["SiO2", "Total", "NA", "None"]), number("a")]
    with start(spec(variables, objectives=OBJECTIVES, batch=2, **NO_MODEL)) as campaign:
        yield campaign


def results(campaign):
    return sorted(row["y"] for row in campaign.rows() if row["y"] is not None)


@pytest.mark.parametrize(
    "word", ["PENDING", "NA", "N/A", "n.a.", "NaN", "#N/A", "-", "\u2013", "--", "Tbd", "None"]
)
def test_a_word_for_no_result_is_an_empty_cell(campaign, word):
    text = f"s,a,y,ee\nNA,0.1,{word},{word}\nNone,0.2,45,{word}\n"
    receipt = campaign.import_results(sheet(text))
    assert (receipt.empty, receipt.notes) == (1, ("rows whose ee is missing: 1",))
    assert [(row["s"], row["y"], row["ee"]) for row in campaign.rows()] == [("None", 45, None)]
    campaign.ask()
    receipt = campaign.tell_plate(sheet(f"id,y,ee\n{A},{word},3\n{B},failed,{word}\n"))
    assert (receipt.measured, receipt.failed) == ((A,), (B,))
    rows = "".join(f"{i * i},{i}\n" for i in range(5))
    assert datasets.read(sheet(f"x,y\n7,{word}\n{rows}"), "y").values == [0, 1, 2, 3, 4]


def test_na_may_stand_for_a_variable_that_does_not_exist():
    variables = [category("s", ["p", "q"]), number("a", when={"s": ["q"]})]
    with start(spec(variables)) as campaign:
        assert campaign.import_results(sheet("s,a,y\np,NA,1\n")).measured
        with pytest.raises(InputError, match=r"cell B2 \(a\): a needs a value"):
            campaign.import_results(sheet("s,a,y\nq,NA,1\n"))


def test_a_plate_says_which_results_are_missing(campaign):
    campaign.ask()
    receipt = campaign.tell_plate(sheet(f"id,y\n{A},1\n{B},2\n"))
    assert receipt.notes == (f"jobs whose ee is still missing: 2 ({A}, {B})",)
    assert not campaign.tell_plate(sheet(f"id,y,ee\n{A},,1\n{B},,2\n")).notes


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("s,a,y\nSiO2,0.1,1\nSiO2,0.2,2\nTotal,0.3,3\n", [1, 2, 3]),
        ("run,s,a,y\n1,SiO2,0.1,1\n2,NA,0.2,2\nTotal,,0.3,3\nMean,,0.15,1.5\nSD,,,0.7\n", [1, 2]),
        ("who,s,a,y\nMax,SiO2,0.1,1\nMax,NA,0.1,1\nAda,NA,0.1,1\n", [1, 1, 1]),
        ("Runs,2024\ns,a,y\n-,1/s,%\nSiO2,0.1,1\n", [1]),
    ],
)
def test_only_titles_units_and_totals_are_passed_over(campaign, text, stored):
    campaign.import_results(sheet(text))
    assert results(campaign) == stored


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SiO2,0.1,1\ns,a,y\nNA,0.2,2\n", "row 1: it looks like data, but stands above the header"),
        ("run,s,a,y\n1,NA,0.2,2\nSum,SiO2,0.1,7\n", "row 3: it begins with 'sum'"),
        ("s,a,y\nSiO2,low,n.d.\nNA,0.2,2\n", r"cell C2 \(y\).* a bound such as"),
        ("a,s,y\n0.1 g,ZrO2,<1\n0.2,NA,2\n", r"cell A2 \(a\)"),
        ("s,a,y\nSiO2,0.1,730\nNA,0.2,2\n", r"cell C2 \(y\): y is 730, outside its range"),
    ],
)
def test_a_row_that_may_be_data_is_refused(campaign, text, message):
    with pytest.raises(InputError, match=message):
        campaign.import_results(sheet(text))
    assert campaign.import_results(sheet(text), skip_bad=True).skipped
    assert results(campaign) == [2]


def test_a_job_is_read_wherever_its_row_stands(campaign):
    campaign.ask()
    campaign.tell_plate(sheet(f"x,{A},1\nrun,id,y\nSum,{B},1\n"))
    assert results(campaign) == [1, 1]


def test_a_row_above_the_header_is_refused_for_fitting_and_adding(campaign):
    rows = "".join(f"{i * i},{i}\n" for i in range(5))
    with pytest.raises(InputError, match="row 1: it looks like data"):
        datasets.read(sheet(f"7,8\nx,y\n{rows}"), "y")
    with pytest.raises(InputError, match="row 1: it looks like data"):
        recipes.read_points(campaign.problem, sheet("NA,0.5\ns,a\nSiO2,0.1\n"))


@pytest.mark.parametrize("amount", [550, -5])
def test_an_impossible_amount_is_refused_by_cell(amount):
    with start(spec([mixture(["Pt", "Ni"], total=100)], **NO_MODEL)) as campaign:
        campaign.ask()
        source = sheet(f"Pt,Ni,y,id\n{amount},45,3,{A}\n")
        message = rf"cell A2 \(Pt\): Pt is {amount}, which is impossible"
        with pytest.raises(InputError, match=message):
            campaign.tell_plate(source)
        with pytest.raises(InputError, match=message):
            campaign.import_results(sheet(f"Pt,Ni,y\n{amount},45,3\n"))
        with pytest.raises(InputError, match=message):
            recipes.read_points(campaign.problem, source)


def test_an_unknown_label_is_named_with_the_nearest(campaign):
    receipt = campaign.import_results(sheet("s,a,y,ee\nSi02,0.1,1,1\n"))
    assert receipt.measured
    assert receipt.notes == (
        "rows that teach the models and are never recommended, "
        "for the unknown s 'Si02' (the nearest label is 'SiO2'): 1",
    )


MONDAY = "run,date,s,a,y\n1,2024-03-04,NA,0.5,0\n2,2024-03-04,NA,0.5,0\n"


@pytest.mark.parametrize(
    ("text", "new"),
    [
        (MONDAY, 0),
        ("Y;A;S;Date;RUN\n0;0,50;NA;04.03.2024;2,0\n0;0,5;NA;4 Mar 2024;1\n", 0),
        ("run,date,s,a,y\n1,3/4/24,NA,0.5,0\n2,2024-03-04 00:00:00,NA,0.5,0\n", 0),
        ("run,date,s,a,y,remark\n1,45355,NA,0.5,0,cloudy\n", 0),
        ("s,a,y\nNA,0.5,0\nNA,0.5,0\n", 0),
        ("run,date,s,a,y\n3,2024-03-04,NA,0.5,0\n", 1),
        ("run,date,s,a,y\n1,2024-04-03,NA,0.5,0\n", 1),
        (f"{MONDAY}2,2024-03-04,NA,0.5,0\n", 1),
    ],
)
def test_a_replicate_is_told_from_the_same_row_again(campaign, text, new):
    campaign.import_results(sheet(MONDAY))
    assert len(campaign.import_results(sheet(text)).measured) == new
    assert not campaign.import_results(sheet(text)).measured
    assert len(campaign.rows()) == 2 + new


def test_rows_that_were_stored_without_their_other_cells_are_not_doubled(campaign):
    for id in (f"{IMPORTED}1", f"{IMPORTED}2"):
        fields = {"id": id, "tag": id, "individual": id, "problem_version": 1, "received": now()}
        point = {"s": "NA", "a": 0.5}
        old = Measurement(
            campaign=campaign.repository.key,
            state="imported",
            point=point,
            values={"y": 0},
            **fields,
        )
        campaign.repository.insert([old])
    assert len(campaign.import_results(sheet(MONDAY)).repeated) == 2
    assert len(campaign.rows()) == 2


def test_a_result_that_was_pending_completes_its_row(campaign):
    campaign.import_results(sheet("s,a,y,ee\nNA,0.5,45,pending\n"))
    later = sheet("s,a,y,ee\nNA,0.5,45,80\n")
    assert campaign.import_results(later).summary == "1 matched, 1 measured"
    assert campaign.import_results(later).repeated
    assert [(row["y"], row["ee"]) for row in campaign.rows()] == [(45, 80)]


@settings(max_examples=50)
@given(st.lists(st.tuples(*[st.integers(0, 2)] * 3), max_size=12), st.randoms())
def test_rows_match_their_respelt_selves_in_any_order(rows, generator):
    stored = [Experiment({"a": a}, Told({"y": y}), {"run": str(run)}) for a, y, run in rows]
    again = [Experiment({"a": a}, Told({"y": y}), {"RUN": f"{run},0"}) for a, y, run in rows]
    generator.shuffle(again)
    assert sorted(repeats.match(again, stored).values()) == list(range(len(rows)))


def test_a_withdrawn_job_that_gets_a_result_after_all_is_exported():
    with start(store="lab.db") as campaign:
        driver.advance(campaign.repository, campaign.runner)
        unseen = campaign.jobs()[0].id
    with Campaign.open("test", "lab.db") as campaign:
        campaign.import_results(Source("earlier", b"a,b,y\n0,0,1\n1,1,2"))
        campaign.ask()
        assert unseen not in [row["id"] for row in campaign.rows()]
        campaign.tell({unseen: 1.5})
        assert {row["id"]: row["y"] for row in campaign.rows()}[unseen] == 1.5


def test_a_catalogues_column_with_words_after_its_unit_is_not_taken_for_a_note():
    problem = Problem.model_validate(spec())
    with pytest.raises(InputError, match="Did you mean 'a'"):
        recipes.read_catalogue(problem, Source("t.csv", b"a (mg) weighed,b\n0.2,0.4\n"))
