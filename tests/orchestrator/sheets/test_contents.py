"""In a table of points or one to learn from, each column is used rightly or named as left out."""

import pandas as pd
import pytest

from evohedra import InputError, Problem, Source
from evohedra.drafts import datasets
from evohedra.sheets import frame_points, recipes
from evohedra.tables import kinds
from evohedra.tables.source import ProblemSource
from helpers import category, number, spec


def problem(*variables):
    return Problem.from_dict(spec(list(variables)))


def table(*lines):
    return Source("table", "\n".join(lines).encode())


@pytest.mark.parametrize(
    ("header", "cell", "is_identifier"),
    [
        *((one, "887", True) for one in ["CID", "PubChem", "ligand_id", "Cat. No.", "CAS RN", "#"]),
        *((one, "7", False) for one in ["carbon number", "NO", "tube ID (mm)", "Kovats index"]),
        ("column ID", "4.6", False),
    ],
)
def test_an_identifier_is_told_from_a_quantity(header, cell, is_identifier):
    assert kinds.is_identifier(header, [cell]) == is_identifier


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["69 °C", "-5°C", "1,5 ℃"], [69, -5, 1.5]),
        (["5mM", "0", "10 mM"], [5, 0, 10]),
        (["5 min", "2 h", "3 h"], None),
        (["5 mM", "2 mm", "3 mM"], None),
        (["5 min", "2", "3 min"], None),
        (["1a", "2a", "3a"], None),
    ],
)
def test_cells_with_one_unit_throughout_are_numbers(cells, numbers):
    source = table("s;t", *(f"p;{cell}" for cell in cells))
    given = problem(category("s", "pq"), number("t", -10, 100))
    if numbers:
        assert [point["t"] for point in recipes.read_points(given, source)] == numbers
    else:
        with pytest.raises(InputError, match="is not a number"):
            recipes.read_points(given, source)


def test_a_unit_that_is_not_the_problems_is_refused():
    with pytest.raises(InputError, match="'69 °C' is not a number"):
        recipes.read_points(problem(number("t (K)", 0, 400)), table("t (K)", "69 °C"))
    with pytest.raises(InputError, match="'2 h' is not a number"):
        recipes.typed_values(problem(number("time", 0, 120)), ["time=2 h"])
    data = spec([number("a", 0, 50)])
    stocks = [{"name": "a", "concentration": "1 M"}]
    data["pipetting"] = {
        "stocks": stocks,
        "units": {"a": "mM"},
        "well_volume": 200,
        "min_volume": 2,
    }
    with pytest.raises(InputError, match="is in uM, and the problem has it in mM"):
        recipes.read_points(Problem.from_dict(data), table("a", "5 uM"))


@pytest.mark.parametrize(
    "read",
    [
        lambda given: recipes.read_points(given, table("a,vendor,", "0.5 g,Acme,x")),
        lambda given: recipes.read_catalogue(given, table("a,vendor,", "0.5 g,Acme,x")),
        lambda given: frame_points.point_of_each_row(
            given, pd.DataFrame({"a": ["0.5 g"], "vendor": ["Acme"], "": ["x"]}), ""
        ),
    ],
)
def test_the_other_columns_of_points_are_named(read, caplog):
    assert read(problem(number("a"))) == [{"a": 0.5}]
    assert "the column 'a' is read as numbers in g" in caplog.text
    assert "no variable or component: 'vendor', C (no name)" in caplog.text


def test_bounds_and_other_columns_together_settle_a_thousands_separator():
    source = ProblemSource("k.csv", b'viscosity,solids\n"1,200",60.5\n800,45.5\n')

    def viscosities(low, high):
        given = problem(number("viscosity", low, high), number("solids", 40, 80))
        return [point["viscosity"] for point in recipes.read_catalogue(given, source)]

    assert viscosities(500, 5000) == [1200, 800]
    for bounds in [(0, 5000), (0, 1000)]:
        with pytest.raises(InputError, match=r"Write it as 1\.2000 or 1200\.\n"):
            viscosities(*bounds)


def test_a_table_to_learn_from_has_numbers_with_units_and_no_identifier_as_a_number():
    rows = [f"{887 + 7 * i},{10 + i % 2},{20 * i} °C,{i}a,{i * i} mg" for i in range(6)]
    dataset = datasets.read(table("CID,ligand id,t,compound,y", *rows), "y")
    assert dataset.points[1] == {"ligand id": "11", "t": 20}
    assert dataset.values == [0, 1, 4, 9, 16, 25]
    assert (
        "columns left out for only naming or counting the rows: 'CID', 'compound'" in dataset.notes
    )

    test = datasets.read_like(dataset, table("CID,ligand id,t,y,pH", "1,10,30 °C,2 mg,7"))
    assert test.points == [{"ligand id": "10", "t": 30}]
    assert test.notes[-1] == "table: columns left out since the first table lacks them: 'pH'"
    with pytest.raises(InputError, match="'t' is in K here, and in °C in the first table"):
        datasets.read_like(dataset, table("ligand id,t,y", "10,300 K,2"))


@pytest.mark.parametrize("unit", ["", "%", " g"])
def test_a_notebooks_table_teaches_what_the_clean_one_does(unit):
    recipes = [(60, 40, 0), (0, 70, 30), (20, 0, 80), (50, 30, 20), (100, 0, 0), (10, 80, 10)]
    clean = [f"{a},{b},{c},{300 + 7 * i * i},{i}" for i, (a, b, c) in enumerate(recipes)]
    remarks = ["", "cloudy", "", "", "cloudy", ""]
    parts = [",".join(f"{part}{unit}" if part else "" for part in recipe) for recipe in recipes]
    typed = [
        f"2026-03-0{1 + i // 2},{parts[i]},{300 + 7 * i * i},{i},{remarks[i]}" for i in range(6)
    ]
    header = "Date,Fe,Co,Ni,t,y,Remarks"
    expected = datasets.read(table("Fe,Co,Ni,t,y", *clean), "y")
    dataset = datasets.read(table(header, *typed), "y")
    assert (dataset.problem, dataset.points) == (expected.problem, expected.points)
    assert "columns left out for holding dates or notes: 'Date', 'Remarks'" in dataset.notes
    assert datasets.read_like(dataset, table(header, typed[4])).points == [expected.points[4]]

    with pytest.raises(InputError, match=r"cell E3 \(t\): it is empty"):
        datasets.read(table(header, *(row.replace("307", "") for row in typed)), "y")
    with pytest.raises(InputError, match=r"cell B2 \(Fe\): it is empty"):
        datasets.read_like(dataset, table(header, typed[3].replace(f"50{unit}", "")))


def test_a_table_to_learn_from_may_have_bounds_and_dashes_and_a_wild_result_is_named():
    rows = [f"{10 * i or '-'},{100 - 10 * i},{20 + i}" for i in range(10)]
    clean = datasets.read(table("Fe,Co,y", *rows), "y")
    assert (clean.points[0], clean.notes) == ({"Fe": 0, "Co": 100}, [])
    dataset = datasets.read(table("Fe,Co,y", *rows, "5,95,<18", "15,85,261"), "y")
    assert dataset.values[-2:] == [18, 261]
    bounds, wild = dataset.notes
    assert bounds.endswith("taken as their numbers: 1")
    assert "cell C13 (y): 261 is far from the other results" in wild


def test_a_column_that_is_mostly_empty_is_refused_in_one_line():
    rows = [f"{i},{i * i},{'trüb' * (i == 2)}" for i in range(8)]
    with pytest.raises(InputError) as refusal:
        datasets.read(table("x,y,Bemerkung", *rows), "y")
    line, advice = str(refusal.value).splitlines()
    assert line.endswith("cell C2 (Bemerkung): it is empty, and so it is in 6 more rows.")
    assert "--ignore" in advice


def test_a_table_to_learn_from_has_one_label_for_each_spelling_of_it():
    rows = ["IPDA,CO,1", "ipda ,Co,2", "IPDA,CO,3", "None,Co,4", "none,CO,5", "None,Co,6"]
    dataset = datasets.read(table("hardener,partner,y", *rows), "y")
    assert [point["hardener"] for point in dataset.points] == ["IPDA"] * 3 + ["None"] * 3
    assert [point["partner"] for point in dataset.points] == ["CO", "Co"] * 3
