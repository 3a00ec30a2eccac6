"""Plate readers' files, told as they are."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evohedra import ConflictError, InputError, Source
from evohedra_schemas.records import PlateRecord
from evohedra_schemas.wells import WellPosition
from helpers import NO_MODEL, spec, start

ROWS = "ABCD"
TWO = [{"name": "OD600", "goal": "maximize"}, {"name": "GFP (a.u.)", "goal": "maximize"}]


def reading(well, offset=0):
    return offset + ROWS.index(well[0]) + int(well[1:]) / 16


def grid(corner="", offset=0, separator=",", letters=True, tag=()):
    lines = [[corner, *map(str, range(1, 7))]]
    for row in ROWS:
        cells = [str(reading(f"{row}{column}", offset)) for column in range(1, 7)]
        lines.append([row * letters, *cells, *tag])
    text = "".join(separator.join(line) + "\n" for line in lines)
    return text.replace(".", ",") if separator == ";" else text


def by_well(header, line):
    wells = [f"{row}{column}" for column in range(1, 7) for row in ROWS]
    return "\n".join([header, *(line.format(w[0], int(w[1:]), reading(w)) for w in wells)])


def opened(**problem):
    campaign = start(spec(batch=20, **NO_MODEL, **problem))
    return campaign, {job.id: job.well for job in campaign.ask(wells=24)}


def tell(campaign, text, name="reader.csv", **options):
    return campaign.tell_plate(Source(name, text.encode()), **options)


def stored(campaign, id):
    return campaign.revisions(id)[-1].values


@pytest.mark.parametrize(
    "text",
    [
        grid("y"),
        grid("<>", separator=";"),
        f"Reader 3\nDate\t04.03.2026\n\nMode\tAbsorbance\n{grid(separator=chr(9))}\nEnd\t12:01",
        grid("Temperature", letters=False),
        grid(tag=["450"]).lower(),
        grid("y").replace("\n", "\n\n"),
        grid("y").replace(",1,2,3,4,5,6", ",1.0,2.0,3.0,4.0,5.0,6.0"),
        grid("Layout").replace("0.", "SM").replace("1.", "ST").replace("2.", "B")
        + "\n"
        + grid("y"),
        by_well("Well,Content,Raw Data (450)", "{}{:02},Sample,{}"),
        by_well("row,column,y", "{},{},{}").translate(str.maketrans(ROWS, "1234")),
        by_well("Run 7\n\nWell Row;Well Col;ID;y", "{};{};S1;{}"),
    ],
    ids=range(11),
)
def test_each_job_gets_the_reading_of_its_well(text):
    campaign, wells = opened()
    receipt = tell(campaign, text)
    assert {id: stored(campaign, id)["y"] for id in receipt.measured} == {
        id: reading(well) for id, well in wells.items()
    }
    assert "wells left out for having no job: 4" in receipt.notes


@pytest.mark.slow
@settings(max_examples=10)
@given(st.permutations([f"{row},{column}" for row in ROWS for column in range(1, 7)]))
def test_a_list_in_any_order_is_not_taken_for_a_grid(places):
    campaign, wells = opened()
    lines = [f"{place},{reading(place.replace(',', ''))}" for place in places]
    tell(campaign, "\n".join(["Row,Column,y", *lines]))
    assert all(stored(campaign, id)["y"] == reading(well) for id, well in wells.items())


def test_several_grids_go_by_their_headings():
    campaign, wells = opened(objectives=TWO)
    id, well = next(iter(wells.items()))
    with pytest.raises(InputError, match="no grid is called OD600 or GFP"):
        tell(campaign, grid("600") + "\n" + grid("485/528", 10))
    tell(campaign, grid("600") + "\n" + grid("485/528", 10), columns={"OD600": "600"})
    tell(campaign, "Label: OD600\n" + grid() + "\nLabel: GFP\n" + grid(offset=20))
    assert stored(campaign, id) == {"OD600": reading(well), "GFP (a.u.)": reading(well, 20)}


@pytest.mark.slow
@settings(max_examples=6)
@given(st.sampled_from([",", ";", "\t"]), st.booleans())
def test_an_old_file_never_fills_the_next_plate(separator, is_corrected):
    campaign, _ = opened()
    first = grid(separator=separator)
    tell(campaign, first)
    campaign.ask(wells=24)
    if is_corrected:
        with pytest.raises(ConflictError, match="already stored"):
            tell(campaign, first.replace("0625", "0626", 1))
    else:
        assert len(tell(campaign, first).repeated) == 20
    assert campaign.status().evaluated == 20
    with pytest.raises(InputError, match="a second reading of g1-1"):
        tell(campaign, grid(offset=5, separator=separator))
    other = by_well("Well,y", "{0}{1},{1}")
    with pytest.raises(InputError, match="a correction may be of any"):
        tell(campaign, other, correct=True)
    assert len(tell(campaign, other).measured) == 20


def test_of_two_open_plates_one_must_be_named():
    campaign, _ = opened()
    later = [job.id for job in campaign.ask(more=3, wells=24) if job.well_plate == "g2-1"]
    with pytest.raises(InputError, match="g1-1, g2-1 all wait"):
        tell(campaign, grid())
    assert list(tell(campaign, grid(), plate="G2-1").measured) == later
    assert len(tell(campaign, grid(offset=1), name="test g1-1.csv").measured) == 20


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (grid().replace("1.125", "OVER"), "well B2, column 'y': 'OVER' is not a number"),
        (grid().replace("1.125", "1,125"), "decimal comma"),
        (by_well("Well,450,600", "{}{},{},0.1"), "no column is called y"),
        (by_well("Well,y", "{}{},{}") + "\nA1,9", "the well A1 has 2 rows"),
        (by_well("Well,y", "{}{},{}") + "\nH12,9", "g1-1 has only 24 wells"),
        (grid("<>") + "\n" + grid("<>"), "Their headings are 'grid 1', 'grid 2'"),
    ],
    ids=range(6),
)
def test_what_is_unclear_is_refused_and_stores_nothing(text, message):
    campaign, _ = opened()
    with pytest.raises(InputError, match=message):
        tell(campaign, text)
    assert campaign.status().evaluated == 0


@pytest.mark.parametrize(("assumed", "printed"), [(24, 96), (96, 48), (96, 24)])
def test_a_plate_whose_size_an_upgrade_guessed_takes_no_file_of_another_layout(assumed, printed):
    campaign = start(spec(batch=20, **NO_MODEL))
    campaign.ask(wells=assumed)
    (plate,) = campaign.repository.find(PlateRecord)
    campaign.repository.replace([plate.model_copy(update={"is_assumed": True})])
    text = "Well,y" + "".join(f"\n{WellPosition.of_slot(n, printed).well},{n}" for n in range(20))
    for named in (None, "g1-1"):
        with pytest.raises(InputError, match="with the size that you printed"):
            tell(campaign, text, plate=named)
    jobs = campaign.ask(wells=printed)
    tell(campaign, text)
    assert [stored(campaign, job.id)["y"] for job in jobs] == list(range(20))


def test_jobs_without_wells_cannot_be_told_by_well():
    campaign = start(spec(**NO_MODEL))
    campaign.ask()
    with pytest.raises(InputError, match="no job of test has one"):
        tell(campaign, grid())
