"""Workbooks are read as a spreadsheet shows them, and nothing in one is overwritten."""

import io
import random
import re
import zipfile
from pathlib import Path

import odfdo
import openpyxl
import pytest
import xlsxwriter
import xlwt
from openpyxl.comments import Comment
from openpyxl.styles import PatternFill

from evohedra import ConflictError, InputError, Outcome, Source
from evohedra.drafts import datasets
from evohedra.tables.table import Table
from helpers import NO_MODEL, category, mixture, number, read_csv, spec, start, write_csv

A = "test-g1-001"


class Percent(float):
    pass


def xlsx(rows, merged=(), percent="0%"):
    book = openpyxl.Workbook()
    for i, row in enumerate(rows, 1):
        for j, value in enumerate(row, 1):
            cell = book.active.cell(i, j, value)
            if isinstance(value, Percent):
                cell.number_format = percent
    for top, left, bottom, right in merged:
        book.active.merge_cells(None, top + 1, left + 1, bottom + 1, right + 1)
    book.save(file := io.BytesIO())
    return Source("book", file.getvalue())


def xls(rows, merged=()):
    book = xlwt.Workbook()
    page = book.add_sheet("one")
    for i, row in enumerate(rows):
        for j, value in enumerate(row):
            if isinstance(value, Percent):
                page.write(i, j, float(value), xlwt.easyxf(num_format_str="0.0%"))
            elif str(value).startswith("="):
                page.write(i, j, xlwt.Formula(value[1:]))
            elif value is not None:
                page.write(i, j, value)
    for top, left, bottom, right in merged:
        page.merge(top, bottom, left, right)
    book.save(file := io.BytesIO())
    return Source("book", file.getvalue())


def ods(rows, merged=()):
    page = odfdo.Table("one")
    for i, row in enumerate(rows):
        for j, value in enumerate(row):
            if isinstance(value, Percent):
                page.set_cell((j, i), odfdo.Cell(float(value), cell_type="percentage"))
            elif str(value).startswith("="):
                page.set_cell((j, i), odfdo.Cell(formula=f"of:{value}"))
            else:
                page.set_cell((j, i), odfdo.Cell(value))
    for top, left, bottom, right in merged:
        page.set_span((left, top, right, bottom))
    page.append_row(odfdo.Row(width=3, repeated=1_000_000))
    document = odfdo.Document("spreadsheet")
    document.body.clear()
    document.body.append(page)
    document.save(file := io.BytesIO())
    return Source("book", file.getvalue())


every_format = pytest.mark.parametrize("write", [xlsx, xls, ods])


def imported(source, name="y", variables=None, columns=None, **objective):
    objectives = [{"name": name, "goal": "maximize", **objective}]
    with start(spec(variables or [number("a")], objectives=objectives)) as campaign:
        campaign.import_results(source, columns)
        return sorted(campaign.rows(), key=lambda row: row[name])


@every_format
def test_titles_percentages_and_merged_cells(write):
    rows = [
        ["Runs of March"],
        ["base", "a", "Outcome"],
        ["DBU", 0.5, Percent(0.07)],
        [None, None, Percent(0.62)],
        ["TEA", 0.25, Percent(0.81)],
        ["Checked on Friday"],
    ]
    merged = [(0, 0, 0, 2), (2, 0, 3, 0), (2, 1, 3, 1), (5, 0, 5, 2)]
    variables = [category("base", ["DBU", "TEA"]), number("a", assume=0)]
    found = imported(write(rows, merged), "Yield (%)", variables, {"Yield (%)": "Outcome"})
    assert [(row["base"], row["a"], row["Yield (%)"]) for row in found] == [
        ("DBU", 0.5, 7),
        ("DBU", 0.5, 62),
        ("TEA", 0.25, 81),
    ]


@pytest.mark.parametrize(
    ("percent", "value"),
    [
        *((form, 62) for form in ["0%", "0.0%_)", "0.0%;(0.0%)", "[Red]0.0\\ %", '0%" ee"']),
        *((form, 0.62) for form in ['0.00"%"', "0.00\\%", "0.00_%", '0.00" %";-0.00']),
    ],
)
def test_only_a_percent_sign_that_scales_is_scaled(percent, value):
    source = xlsx([["a", "y %"], [0.5, Percent(0.62)]], percent=percent)
    assert imported(source, "y %")[0]["y %"] == value


@pytest.mark.parametrize("cell", [Percent(0.62), "62 %"])
@pytest.mark.parametrize(
    ("header", "objective", "value"),
    [
        ("Outcome (%)", {}, 62),
        ("Outcome", {"range": [0, 100]}, 62),
        ("Outcome", {"range": [0, 1]}, 0.62),
        ("Outcome (%)", {"range": [0, 1]}, 0.62),
    ],
)
def test_a_name_or_a_range_says_what_a_percentage_is(cell, header, objective, value):
    source = xlsx([["a", header], [0.5, cell]])
    assert imported(source, columns={"y": header}, **objective)[0]["y"] == value


@every_format
def test_a_percentage_that_nothing_explains_is_refused(write):
    with pytest.raises(InputError, match=r"cell B2 \(y\): 62% could mean 62 or 0\.62"):
        imported(write([["a", "y"], [0.5, Percent(0.62)]]))


@pytest.mark.parametrize(("total", "amount"), [(1, 0.25), (100, 25)])
def test_percentages_of_a_mixture_follow_its_total(total, amount):
    source = xlsx([["p", "q", "y"], [Percent(0.25), Percent(0.75), 3]])
    assert imported(source, variables=[mixture(["p", "q"], total=total)])[0]["p"] == amount


def test_a_label_that_became_a_percentage_is_that_label():
    source = xlsx([["s", "y"], [Percent(0.05), 3]])
    assert imported(source, variables=[category("s", ["5%", "10%"])])[0]["s"] == "5%"


@every_format
def test_a_table_for_fitting_reads_percentages_as_shown(write):
    source = write([["x", "y"], *([i * i, Percent(i / 10)] for i in range(1, 6))])
    assert datasets.read(source, "y").values == [10, 20, 30, 40, 50]


@every_format
def test_a_formula_with_no_value_is_refused_only_where_it_is_needed(write):
    with pytest.raises(InputError, match=r"cell B2 \(y\): its formula has no value"):
        imported(write([["a", "y"], [0.5, "=2*3"]]))
    assert imported(write([["a", "y", "twice"], [0.5, 3, "=2*3"]]))[0]["y"] == 3


def edited(source, replacements):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(source.data)) as old, zipfile.ZipFile(file, "w") as new:
        for name in old.namelist():
            contents = old.read(name)
            for pattern, text in replacements.items():
                contents = re.sub(pattern.encode(), text.encode(), contents)
            new.writestr(name, contents)
    return Source("book", file.getvalue())


def ods_with(attributes, text):
    paragraph = "" if text is None else f"<text:p>{text}</text:p>"
    cell = f'<table:table-cell table:formula="of:=A2" {attributes}>{paragraph}</table:table-cell>'
    placeholder = "<table:table-cell[^>]*><text:p>here</text:p></table:table-cell>"
    return edited(ods([["a", "y"], [0.5, "here"]]), {placeholder: cell})


ZERO = 'office:value-type="float" office:value="0"'


@pytest.mark.parametrize(
    ("attributes", "text", "message"),
    [
        (ZERO, "#DIV/0!", "it shows the error #DIV/0!"),
        (ZERO, "#¡VALOR!", "it shows the error #¡VALOR!"),
        (ZERO, "Fehler:502", "'Fehler:502' is not a number"),
        (ZERO.replace("float", "percentage"), "#NUM!", "it shows the error #NUM!"),
        ('office:value-type="boolean" office:boolean-value="false"', "#REF!", "it shows the error"),
        ('office:value-type="boolean" office:boolean-value="true"', "TRUE", "'True' is not a num"),
        (ZERO, None, "its formula has no value"),
    ],
)
def test_what_an_ods_file_stores_as_zero_is_no_result(attributes, text, message):
    with pytest.raises(InputError, match=rf"cell B2 \(y\): {message}"):
        imported(ods_with(attributes, text))


@pytest.mark.parametrize("text", ["0", "0.00 €", "-", "", "###"])
def test_a_real_zero_in_an_ods_file_is_read_however_it_is_shown(text):
    assert imported(ods_with(ZERO, text))[0]["y"] == 0


@every_format
def test_true_is_not_the_number_one(write):
    with pytest.raises(InputError, match=r"cell B2 \(y\): 'True' is not a number"):
        imported(write([["a", "y"], [0.5, True]]))


def test_strict_open_xml_is_read():
    usual = r"http://schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006/"
    strict = {
        usual: r"http://purl.oclc.org/ooxml/\1/",
        "<workbook ": '<workbook conformance="strict" ',
    }
    source = edited(xlsx([["a", "y %"], [0.5, Percent(0.62)]]), strict)
    assert imported(source, "y %")[0]["y %"] == 62


def text_file(text):
    return Source("text", text.encode())


TOO_LARGE = {
    "many columns": lambda: text_file("a,y" + "," * 20_000 + "\n1,1\n"),
    "a long first line": lambda: text_file("a,y" + "," * 6_000_000),
    "a row of many lines": lambda: text_file("a,y\n" + f'"\n"{"," * 100_000}' * 60),
    "a long cell in the header": lambda: text_file("a" * 200_000),
    "many empty lines": lambda: text_file("a,y" + "\r" * 3_000_000),
    "a repeated cell": lambda: ods_with('table:number-columns-repeated="99999"', "x"),
    "a long cell in ods": lambda: ods_with('office:value-type="string"', "x" * 200_000),
    "a long cell in xlsx": lambda: edited(xlsx([["a", "y", "here"]]), {"here": "x" * 200_000}),
    "a long row in xlsx": lambda: edited(xlsx([["a"]]), {"</row>": "<c/>" * 2_000_000 + "</row>"}),
}


@pytest.mark.parametrize("case", TOO_LARGE)
def test_a_row_or_a_cell_that_is_too_large_is_refused_as_such(case):
    with pytest.raises(InputError, match=r"may have at most|larger than field limit"):
        Table(TOO_LARGE[case](), ["a", "y"])


def with_cached(value, calculated=False):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        book.calc_on_load = not calculated
        page = book.add_worksheet()
        page.write_row(0, 0, ["a", "y"])
        page.write(1, 0, 0.5)
        page.write_formula(1, 1, "=A2*4", None, value)
    return Source("book", file.getvalue())


def test_a_cached_zero_counts_only_if_it_was_calculated():
    assert imported(with_cached(2))[0]["y"] == 2
    assert imported(with_cached(0, calculated=True))[0]["y"] == 0
    with pytest.raises(InputError, match=r"cell B2 \(y\): its formula has no value"):
        imported(with_cached(0))


def test_an_error_cell_is_no_label_and_a_formula_is_not_as_planned():
    with pytest.raises(InputError, match=r"cell A2 \(s\): it shows the error #REF!"):
        imported(xlsx([["s", "y"], ["#REF!", 3]]), variables=[category("s", ["p", "q"])])
    with start(spec([number("a")], **NO_MODEL)) as campaign:
        campaign.ask()
        with pytest.raises(InputError, match=r"cell B2 \(a\): its formula"):
            campaign.tell_plate(xlsx([["id", "a", "y"], [A, "=1/3", 3]]))


@every_format
def test_a_damaged_workbook_is_read_or_refused(write):
    data = write([["x", "y"], *([i * i, i] for i in range(6))]).data
    generator = random.Random(0)
    refused = 0
    for _ in range(60):
        start_, length = generator.randrange(8, len(data)), generator.choice([1, 20, len(data)])
        noise = generator.randbytes(length % len(data))
        try:
            datasets.read(Source("book", data[:start_] + noise + data[start_ + length :]), "y")
        except InputError:
            refused += 1
    assert refused > 10


@pytest.fixture
def campaign():
    with start(spec([number("a"), category("s", ["007", "NA"])], batch=4, **NO_MODEL)) as campaign:
        yield campaign


ADDITIONS = {
    "formulas": lambda page: page.__setitem__("D2", "=1+1"),
    "comments": lambda page: setattr(page["B2"], "comment", Comment("cloudy", "lab")),
    "the pages": lambda page: page.parent.create_sheet("raw").append([1, 2]),
    "coloured": lambda page: setattr(page["B2"], "fill", PatternFill("solid", fgColor="FF0000")),
    "the column 'note'": lambda page: page.__setitem__("E1", "note"),
    "cell G3": lambda page: page.__setitem__("G3", "cloudy"),
    "cell B2": lambda page: page.__setitem__("B2", 0.123),
    "row 6": lambda page: page.append(["blank", 0.5]),
    "row 1": lambda page: (page.insert_rows(1), page.__setitem__("A1", "Monday")),
}


@pytest.mark.parametrize("addition", ADDITIONS)
def test_what_was_added_to_a_plate_is_not_overwritten(campaign, addition):
    campaign.write_plate(path := Path("plate.xlsx"))
    book = openpyxl.load_workbook(path)
    ADDITIONS[addition](book.active)
    book.save(path)
    before = path.read_bytes()
    for write in (campaign.write_plate, campaign.export):
        with pytest.raises(ConflictError, match=f"{addition}.*force=True"):
            write(path)
    assert path.read_bytes() == before
    campaign.write_plate(path, force=True)
    assert zipfile.is_zipfile(path) and path.read_bytes() != before


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_an_untouched_file_of_ours_is_overwritten(campaign, suffix):
    plate, export = Path(f"plate.{suffix}"), Path(f"all.{suffix}")
    a, b, c, _ = campaign.write_plate(plate, wells=24)
    campaign.import_results(Source("old", b"a,s,y\n0.5,other,3\n"))
    campaign.tell(
        [
            Outcome(id=a.id, values={"y": 1}, point={"a": 0.123}),
            Outcome(id=b.id, error="the pump jammed"),
            Outcome(id=c.id, unmakeable=True),
        ]
    )
    campaign.export(export, model_only=True)
    before = export.read_bytes()
    campaign.tell({a.id: 2}, correct=True, note="integrated again")
    campaign.retry([b.id])
    campaign.tell({b.id: 4})
    assert b.id not in [job.id for job in campaign.write_plate(plate)]
    campaign.export(export)
    assert export.read_bytes() != before


def test_a_told_plate_is_overwritten_but_not_a_note_in_an_export(campaign):
    campaign.write_plate("plate.csv")
    rows = read_csv("plate.csv")
    rows[0] |= {"y": "1,5", "a": "0,125"}
    rows[1] |= {"y": "failed"}
    write_csv("plate.csv", rows, delimiter=";")
    campaign.tell_plate("plate.csv")
    campaign.export("plate.csv")
    write_csv("plate.csv", [row | {"note": "cloudy"} for row in read_csv("plate.csv")])
    with pytest.raises(ConflictError, match="cell G2"):
        campaign.export("plate.csv")


@pytest.mark.parametrize("name", ["plate.xls", "plate.ODS"])
def test_a_format_that_cannot_be_written_is_refused(campaign, name):
    with pytest.raises(InputError, match=r"Name it \.xlsx or \.csv"):
        campaign.write_plate(name)
    assert not Path(name).exists()
