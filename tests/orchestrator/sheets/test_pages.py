"""Workbooks that have a page for each round, and units in cells."""

import pytest
from openpyxl import Workbook

from evohedra import InputError, Problem, Source
from helpers import NO_MODEL, cli, number, spec, start

FIRST = [["a", "b", "y"], [0.1, 0.2, 1], [0.3, 0.4, 2], [0.5, 0.6, 3]]
SECOND = [
    ["Round two"],
    ["Y", "B", "A"],
    ["%", "g", "g"],
    [4, 0.8, 0.7],
    [5, 1, 0.9],
    ["Mean", 0.9, 0.8],
]


def saved(**pages):
    book = Workbook()
    book.remove(book.active)
    for name, rows in pages.items():
        page = book.create_sheet(name)
        for row in rows:
            page.append(row)
    book.save("rounds.xlsx")
    return "rounds.xlsx"


def imported(file, **options):
    campaign = start(spec(**NO_MODEL))
    receipt = campaign.import_results(file, **options)
    return sorted((row["a"], row["y"]) for row in campaign.rows()), receipt.notes


def test_all_pages_with_the_same_columns_are_one_table():
    rows, notes = imported(saved(about=[["Made in March"]], one=FIRST, two=SECOND))
    assert rows == [(0.1, 1), (0.3, 2), (0.5, 3), (0.7, 4), (0.9, 5)]
    assert {"pages read as one table: 'one', 'two'", "pages that were not read: 'about'"} <= {
        *notes
    }


@pytest.mark.slow
def test_one_page_can_be_named():
    file = saved(one=FIRST, two=SECOND)
    assert imported(file, page="TWO")[0] == [(0.7, 4), (0.9, 5)]
    assert Problem.from_table(file, maximize="y", page="one", variables="a").columns[
        "a"
    ].bounds == (0.1, 0.5)
    assert "It has: 'one', 'two'" in cli("init", file, "--page", "three", code=1)


def test_a_page_that_repeats_the_rounds_before_counts_them_once():
    rows, _ = imported(saved(one=FIRST, so_far=[*FIRST, [0.7, 0.8, 4]]))
    assert len(rows) == 4
    with_a_replicate = [FIRST[0], FIRST[1], [0.7, 0.8, 4], [0.9, 1, 5]]
    assert len(imported(saved(one=FIRST, two=with_a_replicate))[0]) == 6


def test_a_bad_cell_is_named_as_it_stands_on_its_page():
    file = saved(one=FIRST, two=[*SECOND[:4], [5, 1, "lots"]])
    with pytest.raises(InputError, match=r"cell C5 of 'two' \(a\): 'lots'"):
        imported(file)


def test_pages_that_fit_and_differ_are_not_guessed_between():
    file = saved(one=FIRST, costs=[["supplier", "price", "y", "date"], ["P", 3, 1, "x"]])
    with pytest.raises(InputError, match=r"both fit, and have other columns\. Name one with page"):
        Problem.from_table(file, maximize="y")


def test_a_unit_in_the_cells_must_be_the_problems():
    campaign = start(spec([number("T (°C)", 0, 100)], **NO_MODEL))
    campaign.import_results(Source("t.csv", "T,y\n69 °C,1 h\n70 °C,<0.5 h".encode()))
    assert [(row["T (°C)"], row["y"]) for row in campaign.rows()] == [(69, 1), (70, "<0.5")]
    with pytest.raises(InputError, match="is in K, and the problem has it in °C"):
        campaign.import_results(Source("t.csv", b"T,y\n340 K,1"), {"T (°C)": "T"})
