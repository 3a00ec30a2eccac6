"""Plates as people really save them."""

import io
import zipfile
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evohedra import ConflictError, InputError, Source
from evohedra.drafts import datasets
from evohedra.tables import limits
from evohedra.tables.table import Table
from evohedra.tables.values import Column, RowReader
from evohedra.tables.writing import Sheet
from helpers import NO_MODEL, category, mixture, number, read_csv, spec, start, write_csv

A, B, C = "test-g1-001", "test-g1-002", "test-g1-003"


@pytest.fixture
def campaign():
    with start(spec([mixture(["Co", "CO"], step=0.1)], batch=6, **NO_MODEL)) as campaign:
        campaign.ask()
        yield campaign


def tell(campaign, text, encoding=None, decimal=None, **options):
    return campaign.tell_plate(
        Source("plate.csv", text if isinstance(text, bytes) else text.encode(), encoding, decimal),
        **options,
    )


def values(campaign):
    return [row["y"] for row in campaign.rows()]


def workbook(*pages):
    book = openpyxl.Workbook()
    for rows in pages:
        page = book.create_sheet()
        for row in rows:
            page.append(row)
    return book


def saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        f"id,y\n{A},12.5\n{B},-3\n",
        f"Plate 7, Monday\nid;y\n{A};12,5\n{B};\u22123\n",
        f"\ufeffsep=;\r\n\r\n ID ; Y ;remark\r\n;%;\r\n{B.upper()}; "
        f"-3 ;ok\r\n;;\r\n{A} ;1,25E1;\r\n",
        f"y\tid\r12.5\t{A}\r-3\t{B}\r\t{C}",
        f'id,y,remark\n{A},"12,5","two\nlines"\nid,y,remark\n{B},-3\n{B},-3\n',
        f"id,y,,\n{A},+12.50,,\n{B},-3.0,,\n,,,\nchecked by the night shift\nTotal,9.5\n",
        saved(
            workbook(
                [["notes"]], [["A title"], [], [None, "id", "y"], [None, B, "-3"], [None, A, 12.5]]
            )
        ),
    ],
    ids=range(7),
)
def test_every_way_to_save_it_gives_the_same(campaign, text):
    assert sorted(tell(campaign, text).measured) == [A, B]
    assert values(campaign)[:3] == [12.5, -3, None]
    assert tell(campaign, text).summary.startswith(
        ("2 matched, 0 measured, 2 already stored", "3 matched, 0 measured")
    )


def test_bad_cells_are_named_and_none_becomes_a_result(campaign):
    cells = ["41.2", "#DIV/0!", "inf", "", "n.d.", "~0,1"]
    text = "id;y\n" + "".join(f"test-g1-00{n};{cell}\n" for n, cell in enumerate(cells, 1))
    with pytest.raises(InputError) as error:
        tell(campaign, text)
    assert [line.split()[2] for line in str(error.value).splitlines()[:-1]] == [
        "B3",
        "B4",
        "B6",
        "B7",
    ]
    assert tell(campaign, text, skip_bad=True, dry_run=True).measured == (A,)
    assert values(campaign) == [None] * 6
    assert (
        tell(campaign, text, skip_bad=True).summary
        == "2 matched, 1 measured, 1 still empty, 4 bad cells skipped"
    )
    assert (values(campaign), campaign.status().pending) == ([41.2, *[None] * 5], 5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"id;y\n{A};1,234\n", r"cell B2 \(y\): '1,234' could be 1.234 or 1234"),
        (f"id;y\n{A};1.234\n", "could be 1.234 or 1234"),
        (f"id,y\n{A},12,5\n", "longer than the header"),
        (f"id,y,note\n{A},12,5,\n{B},3,\n", "longer than the header"),
        (f"id,y\n{A},45%\n", "percentage or a fraction"),
        (f"id,y\n{A},1\n{A},2\n", "row 2 has this id"),
        (f"id,y\nother-g1-001,1\n{A},1\n", "has no job 'other-g1-001'"),
        (f"id,y\n{A},1\n,2\n", "the id is missing"),
        (f"id,y,y\n{A},1,2\n", "columns B and C are both 'y'"),
        (f"id,co,y\n{A},1,2\n", "'co' could be 'Co' or 'CO'"),
        (f"id,yield\n{A},1\n", "no column 'y'"),
        (f'id,y,note\n{A},1,"open\n{B},2,x\n{C},3,x\n', "never closed"),
        ("\n\n", "empty"),
        (f"id,y,é\n{A},1,\n".encode("cp1252"), "Give its encoding"),
        (f"id,y\n{A},1\n".encode("utf-16"), "Give its encoding"),
        (b"PK\x03\x04 and then nonsense", "no readable .xlsx"),
        (
            saved(workbook([["id", "y"], [A, 1]], [["id", "y"], [A, 2]])),
            "row 2 of '.*' has this id",
        ),
    ],
    ids=range(17),
)
def test_what_is_unclear_is_refused_with_its_cause(campaign, text, message):
    with pytest.raises(InputError, match=message):
        tell(campaign, text)
    assert campaign.status().evaluated == 0


@pytest.mark.parametrize(
    ("text", "options", "value"),
    [
        (f"id;y\n{A};1,234\n{B};2,5\n", {}, 1.234),
        (f"id;y\n{A};1.234\n{B};2,5\n", {}, 1234),
        (f"id;y\n{A};1,234\n", {"decimal": ","}, 1.234),
        (f"id,y\n{A},1.234\n", {}, 1.234),
        (f"id;y\n{A};1 234,5\n", {}, 1234.5),
        (f"id\ty\n{A}\t7\n".encode("utf-16"), {"encoding": "utf-16"}, 7),
    ],
)
def test_what_the_sheet_or_the_user_settles_is_read(campaign, text, options, value):
    tell(campaign, text, **options)
    assert values(campaign)[0] == value


def test_round_off_and_shuffling_are_no_change_of_dose_but_a_real_change_is_kept(campaign):
    campaign.write_plate("plate.csv")
    rows = [
        row | {"Co": repr(float(row["Co"]) * (1 + 2e-16)), "y": 1} for row in read_csv("plate.csv")
    ]
    planned, rows[0]["CO"] = float(rows[0]["CO"]), "0.437"
    write_csv("plate.csv", rows[::-1])
    assert campaign.tell_plate("plate.csv").dosed_differently == (A,)
    assert (campaign.rows()[0]["CO"], campaign.rows()[0]["planned CO"]) == (0.437, planned)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_awkward_labels_stay_distinct_text(suffix):
    labels = ["None", "NA", "Na", "007", "7", "1E3", "=1+1", "-OH", "@x", "'=y", "α, β"]  # noqa: RUF001
    with start(spec([category("=label", labels)], batch=11)) as campaign:
        campaign.tell({job.id: 1 for job in campaign.ask()})
        campaign.export(path := Path(f"all.{suffix}"))
        assert len(campaign.tell_plate(path).repeated) == 11
    with start(spec([category("=label", labels)], name="next")) as other:
        other.import_results(path)
        assert sorted(row["=label"] for row in other.rows()) == sorted(labels)
    if suffix == "csv":
        assert not [
            cell
            for row in read_csv(path)
            for cell in [*row, *row.values()]
            if cell.startswith(tuple("=+-@"))
        ]
    else:
        assert b"<f>" not in zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml")


def test_a_label_that_a_spreadsheet_changed_is_recovered_or_reported():
    with start(spec([category("s", ["007", "7", "1E3"])], batch=3)) as campaign:
        ids = {job.point["s"]: job.id for job in campaign.ask()}
        assert not tell(campaign, f"id,s,y\n{ids['1E3']},1.00E+03,1\n").dosed_differently
        with pytest.raises(InputError, match=r"cell B2 \(s\): '7' could be '7' or '007'"):
            tell(campaign, f"id,s,y\n{ids['007']},7,1\n")


LABELS = st.text(
    st.characters(exclude_categories=["C", "Z"]) | st.sampled_from("=+-@'\",;| "), min_size=1
).filter(lambda t: t == t.strip())


@settings(max_examples=60)
@given(
    st.lists(st.tuples(LABELS, st.floats(-1e99, 1e99)), min_size=1, max_size=4),
    st.sampled_from([Sheet.csv, Sheet.xlsx]),
)
def test_what_is_written_reads_back_as_itself(rows, write):
    table = Table(
        Source("x", write(Sheet(["id", "label", "y"], [["i", *row] for row in rows]))),
        ["id", "label", "y"],
    )
    for number_, (label, value) in enumerate(rows, 2):
        cells = RowReader(table, {"label": Column(1, [label]), "y": Column(2)}).read(number_)[0]
        assert cells == {"label": label, "y": pytest.approx(value, rel=1e-15)}


def test_results_that_are_not_stored_are_never_overwritten(campaign):
    for text in (f"id,y\n{A},1\n", f"id,y\n{A},n.d.\n", "a shopping list\n"):
        Path("plate.csv").write_text(text)
        for write in (campaign.write_plate, campaign.export):
            with pytest.raises(ConflictError, match="force=True"):
                write("plate.csv")
        assert Path("plate.csv").read_text() == text


@pytest.mark.slow
def test_a_file_past_the_limit_is_refused(campaign):
    with Path("huge.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(InputError, match="at most 100 MiB"):
        campaign.import_results("huge.csv")
    with pytest.raises(InputError, match="at most 250,000 rows"):
        tell(campaign, "id,y\n" + "a,1\n" * 260_000)


def test_a_table_for_fitting_has_its_title_units_and_row_names_taken_off():
    rows = "".join(f"{i};{'ab'[i % 2]};{i},5;{2 * i}\n" for i in range(6))
    data = datasets.read(
        Source("t", f"Trials;;;\nNAME;kind;x;Y\nTYPE;DATA;DATA;DATA\n{rows}6;a;1;\n".encode()), "y"
    )
    assert (data.points[1], data.values) == ({"kind": "b", "x": 1.5}, [0, 2, 4, 6, 8, 10])
    with pytest.raises(InputError, match=r"cell C4 \(x\): 'n.d.' is not a number"):
        datasets.read(Source("t", f"n;kind;x;y\n{rows.replace('2,5', 'n.d.')}".encode()), "y")


def test_fitting_an_export_does_not_see_the_predictions():
    with start(spec([number("a"), number("b")], batch=6)) as campaign:
        for _ in range(2):
            campaign.tell({job.id: job.point["a"] for job in campaign.ask()})
        campaign.export("all.csv")
    assert list(datasets.read(Source.of("all.csv"), "y").problem.columns) == ["a", "b"]
