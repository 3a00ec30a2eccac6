"""What makes a large import quick changes none of its results."""

import gc

import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evohedra import Campaign, InputError, Problem, Source
from evohedra.sheets import columns
from evohedra.sheets.experiments import ROWS_AT_ONCE
from evohedra.tables.table import Table
from evohedra.tables.values import RowReader
from evohedra.tables.writing import Sheet
from evohedra_schemas.points import PointReader
from evohedra_schemas.records import Measurement
from helpers import NO_MODEL, category, mixture, number, spec, start

PROBLEM = Problem.model_validate(
    spec(
        [
            category("s", ["p", "q", "007"]),
            number("a", -10, 2000, when={"s": ["p"]}),
            number("n", 0, 9, "integer", assume=3),
            mixture(["u", "v"], total=100, step=0.5),
        ]
    )
)
TEXTS = ["", "p", "Q", "7", "new", "NA", "0", "-0.0", "1.5", "1,5", "1.234", "1,234", "1.234.567"]
TEXTS += ["2.0000001", "150", "12%", "<3", "1e400", "9" * 120, "#DIV/0!"]


def sheet(text):
    return Source("old.csv", text.encode())


@pytest.fixture
def campaign():
    with start(spec([number("a", -10, 10)], **NO_MODEL)) as campaign:
        yield campaign


@settings(max_examples=100, derandomize=True)
@given(st.lists(st.lists(st.sampled_from(TEXTS), min_size=3, max_size=6), min_size=1, max_size=6))
def test_rows_read_together_are_as_each_read_alone(cells):
    names = list(PROBLEM.columns)
    table = Table(Source("x", Sheet(names, cells).csv()), names)
    variables = columns.variable_columns(PROBLEM, table.columns(names))
    rows = list(table.rows)
    together = RowReader(table, variables, new_labels=True).read_rows(rows)
    points, mistakes = PointReader(PROBLEM).of_columns(together.columns, len(rows))
    for position, row in enumerate(rows):
        filled, errors = RowReader(table, variables, new_labels=True).read(row)
        assert together.filled_at(position) == filled
        assert together.mistakes.get(position, []) == errors
        assert (points[position], mistakes.get(position, {})) == PointReader(PROBLEM).point(filled)


def test_rows_get_the_ids_that_stored_campaigns_have():
    variables = [category("s", ["p", "q"]), number("a (%)", -10, 10), mixture(["u", "v"])]
    text = "s,a (%),u,v,y,y sd,by\n" + "p,-0.0,1,0,2,,\n" * 2 + "q,1e-7,.5,.5,<0.1,0.2,O'Neil\n"
    with start(spec(variables)) as campaign:
        ids = campaign.import_results(sheet(text)).measured
    assert ids == ("_row-a96fab6b5aff22", "_row-02c61c7a66325b", "_row-36659cd60980ec")


def test_a_long_table_is_stored_in_order_with_its_mistakes_named(campaign):
    count = 2 * ROWS_AT_ONCE + 5
    lines = [f"{row % 7},{row}" for row in range(count)]
    lines[ROWS_AT_ONCE] = "hot,1"
    table = sheet("\n".join(["a,y", *lines]))
    first = campaign.import_results(table, skip_bad=True)
    assert first.skipped == (f"old.csv, cell A{ROWS_AT_ONCE + 2} (a): 'hot' is not a number.",)
    again = campaign.import_results(table, skip_bad=True)
    assert (again.measured, again.repeated) == ((), first.measured)

    campaign.import_results(sheet("a,y\n1,-1\n1,-2\n"))
    campaign.exclude([first.measured[0]])
    with Campaign.open("test", campaign.repository.location) as reopened:
        exported = [row["y"] for row in reopened.rows()]
    assert exported == [row for row in range(count) if row != ROWS_AT_ONCE] + [-1, -2]


def test_an_interrupted_import_is_completed_without_doubling_a_replicate(campaign):
    table = sheet("a,y\n1,5\n1,5\n1,5\n")
    ids = campaign.import_results(table).measured
    with start(spec([number("a", -10, 10)]), "other.db") as other:
        other.repository.insert([campaign.repository.one(Measurement, ids[1])])
        receipt = other.import_results(table)
        assert (receipt.measured, receipt.repeated) == ((ids[0], ids[2]), (ids[1],))


def test_a_row_is_known_again_after_a_spreadsheet_dropped_its_last_digits(campaign):
    value = 1.234567890105001
    assert f"{value:.12g}" != f"{float(f'{value:.15g}'):.12g}"
    ids = campaign.import_results(pandas.DataFrame({"a": [value], "y": [value]})).measured
    assert campaign.import_results(sheet(f"a,y\n{value:.15g},{value:.15g}\n")).repeated == ids


@pytest.mark.parametrize("cells", [["1.5", "1.234.567"], ["1.234.567", "1.5"]])
def test_a_column_with_both_marks_settles_neither(campaign, cells):
    with pytest.raises(InputError, match=r"'1\.234' could be 1\.234 or 1234"):
        campaign.import_results(sheet("a,y\n" + "".join(f"1,{y}\n" for y in [*cells, "1.234"])))


def test_the_garbage_collector_runs_again_after_a_refusal(campaign):
    with pytest.raises(InputError):
        campaign.import_results(sheet("a,y\n1,2\nhot,1\n"))
    assert gc.isenabled()
