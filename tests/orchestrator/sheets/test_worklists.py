"""Suggestions that can be pipetted, and the worklists that make them."""

import json
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from evohedra import Campaign, ConflictError, InfeasibleError, InputError, Problem
from evohedra.analysis import survey
from evohedra.chemistry import units
from evohedra.robots import opentrons
from evohedra.sheets import stocks
from evohedra.state.ranking import rank
from evohedra.tables.source import Source
from helpers import (
    EXAMPLES,
    NO_MODEL,
    ROOT,
    category,
    cli,
    drive,
    flat,
    mixture,
    number,
    read_csv,
    spec,
    start,
    write_csv,
)

SIMULATE = """
import json, sys
from opentrons import simulate

moves = []
for entry in simulate.simulate(open(sys.argv[1]), sys.argv[1])[0]:
    step = entry["payload"]
    if step["text"].startswith(("Aspirating", "Dispensing")):
        well = step["location"].labware.as_well()
        moves.append([int(well.parent.parent) if well.parent.parent.isdigit() else
                      "D1 D2 D3 C1 C2 C3 B1 B2 B3 A1 A2".split().index(well.parent.parent) + 1,
                      well.well_name, step["volume"]])
print(json.dumps(moves))
"""


def pipetted(variables, stocks, search=NO_MODEL, **settings):
    pipetting = {"well_volume": "0.2 mL", "min_volume": 2, "solvent": "water", "stocks": stocks}
    return spec(variables, **search) | {"pipetting": pipetting | settings}


def stock(name, concentration=None, **more):
    return {"name": name, "concentration": concentration, **more}


def wells_of(worklist):
    wells = defaultdict(dict)
    for transfer in worklist.transfers:
        wells[transfer.id][transfer.liquid] = transfer.microlitres
    return wells


def assert_can_be_pipetted(volumes, least=2, resolution=0.1):
    assert sum(volumes.values()) == pytest.approx(200)
    for volume in volumes.values():
        assert volume >= least
        assert volume / resolution == pytest.approx(round(volume / resolution), abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    "pipettes", [["p20_single_gen2", "p300_single_gen2"], ["flex_1channel_50"]]
)
def test_opentrons_own_simulator_fills_every_well_as_the_plate_says(pipettes):
    data = Problem.from_file(EXAMPLES / "buffer.toml").model_dump()
    data["pipetting"]["pipettes"] = pipettes
    with Campaign.create(data) as campaign:
        campaign.write_plate("plate.csv")
    command = [ROOT / ".opentrons/bin/python", "-c", SIMULATE, "plate-opentrons.py"]
    moves = json.loads(
        subprocess.check_output(command, env={"HOME": str(Path.cwd())}).splitlines()[-1]
    )
    protocol = {}
    exec(Path("plate-opentrons.py").read_text(), protocol)
    left = {place: [liquid, load] for liquid, place, load in protocol["LIQUIDS"]}
    wells = defaultdict(lambda: defaultdict(float))
    for (*source, volume), (_, well, dispensed) in zip(moves[::2], moves[1::2], strict=True):
        left[tuple(source)][1] -= volume
        wells[well][left[tuple(source)][0]] += dispensed
    assert min(load for _, load in left.values()) >= 99.99

    rows = read_csv("plate.csv")
    assert len(rows) == len(wells) == 24
    for row in rows:
        expected = {
            "Tris": 20,
            "enzyme": 10,
            "NaCl": float(row["NaCl (mM)"]) * 200 / 1000,
            "glycerol": float(row["glycerol (%)"]) * 200 / 50,
            row["metal"]: float(row["metal (mM)"] or 0)
            * 200
            / (60 if "Mn" in row["metal"] else 100),
        }
        expected["water"] = 200 - sum(expected.values())
        expected = {liquid: volume for liquid, volume in expected.items() if volume}
        assert wells[row["well"]] == pytest.approx(expected, abs=1e-3)
        listed = [one for one in read_csv("plate-worklist.csv") if one["well"] == row["well"]]
        volumes = {one["source"]: float(one["volume (uL)"]) for one in listed}
        assert volumes == pytest.approx(expected, abs=1e-3)
        assert_can_be_pipetted(volumes)


@pytest.mark.slow
@settings(max_examples=20)
@given(
    strengths=st.lists(st.sampled_from([17, 30, 48.5, 50, 100, 400]), min_size=5, max_size=5),
    steps=st.tuples(st.sampled_from([None, 0.001, 0.5, 1]), st.sampled_from([None, 0.001, 0.5])),
    least=st.sampled_from([0.5, 2, 7.5]),
    low=st.sampled_from([0, 1]),
)
def test_every_suggestion_is_what_its_volumes_give(strengths, steps, least, low):
    variables = [
        number("a", low, 20, step=steps[0], log=bool(low)),
        mixture("pq", total=10, step=steps[1]),
        category("s", "uv"),
        number("dose", 0, 20),
    ]
    strength = dict(zip("apquv", strengths, strict=True))
    listed = [
        stock(name, f"{one} mM", amount="dose" if name in "uv" else None)
        for name, one in strength.items()
    ]
    every_unit = dict.fromkeys(["a", "mix", "dose"], "mM")
    data = pipetted(variables, listed, min_volume=least, resolution=0.1, units=every_unit)
    try:
        campaign = start(data)
    except InputError as error:
        assume(not isinstance(error, InfeasibleError) and "Dilute" not in str(error))
        raise
    with campaign:
        for _ in range(2):
            jobs = campaign.ask()
            wells = wells_of(campaign.worklist(jobs))
            for job in jobs:
                assert_can_be_pipetted(wells[job.id], least)
                amounts = job.point | {job.point["s"]: job.point["dose"]}
                for name, one in strength.items():
                    given = wells[job.id].get(name, 0) * one / 200
                    assert given == pytest.approx(amounts.get(name, 0), rel=1e-5)
                assert low <= job.point["a"] <= 20
            campaign.tell({job.id: job.point["a"] for job in jobs})
        assert rank(campaign.repository).ruled_out() == {}


@pytest.mark.slow
def test_the_search_on_rounded_amounts_repeats_nothing_and_can_be_steered():
    variables = [number("a (mM)", 1, 4, "integer"), number("b (mM)", 0, 2, step=1, shared=True)]
    data = pipetted(variables, [stock("a", "30 mM"), stock("B", "70 mM")], {"batch": 2})
    with start(data) as campaign:
        assert {job.point["b (mM)"] for job in campaign.ask(fix={"b (mM)": 1})} == {1.015}
        free = {1.005: 1, 1.995: 2, 3: 3, 3.99: 4}
        for job in campaign.ask():
            del free[job.point["a (mM)"]]
        rounded, planned = free.popitem()
        assert campaign.add({"a (mM)": planned, "b (mM)": 1})[0].point["a (mM)"] == rounded
        data["search"]["seed"] = 1
        assert campaign.update(data).needs == ()
        points = flat(drive(campaign, lambda point: sum(point.values())))
        assert len({tuple(point.values()) for point in points}) == len(points) == 12
        assert campaign.best().point == {"a (mM)": 3.99, "b (mM)": 1.995}


def test_pure_liquids_fill_the_well_and_a_category_can_choose_the_solvent():
    data = pipetted([mixture("pqr", total=100)], [stock(name) for name in "pqr"], solvent=None)
    with start(data) as campaign:
        wells = wells_of(campaign.worklist(jobs := campaign.ask()))
    for job in jobs:
        assert_can_be_pipetted(wells[job.id])
        assert wells[job.id] == pytest.approx({k: 2 * x for k, x in job.point.items() if x})
    variables = [number("a (uL)", 10, 500), category("s", ["THF", "DMF"])]
    listed = [stock("a"), stock("THF", source="=bottle 1")]
    with start(pipetted(variables, listed, solvent="s")) as campaign:
        wells = wells_of(campaign.worklist(jobs := campaign.write_plate("p.csv")))
    for job in jobs:
        volume = job.point["a (uL)"]
        assert wells[job.id] == pytest.approx({"a": volume, job.point["s"]: 200 - volume})
    assert "'=bottle 1" in Path("p-worklist.csv").read_text()


@pytest.mark.slow
def test_the_command_says_what_to_prepare_and_overwrites_no_edit():
    cli("create", EXAMPLES / "buffer.toml")
    output = cli("ask", "buffer", "-o", "plate.csv")
    assert ["enzyme", "2", "mg/mL", "240", "340"] in map(str.split, output.splitlines())
    assert "Pipette each only once" in cli("ask", "buffer", "-o", "plate.csv", "--again")
    write_csv("done.csv", [row | {"activity": 1} for row in read_csv("plate.csv")])
    protocol = Path("plate-opentrons.py")
    protocol.write_text(protocol.read_text().replace("2.20", "2.21"))
    with Campaign.open("buffer") as campaign:
        assert campaign.tell_plate("done.csv").summary == "24 matched, 24 measured"
        with pytest.raises(ConflictError, match="has been changed"):
            campaign.write_plate("plate.csv")
        assert campaign.jobs() == []


def test_the_server_gives_worklists_and_reads_no_file(api):
    data = pipetted([number("a (mM)", 0, 50)], [stock("a", "0.1 M")])
    named = data | {"pipetting": data["pipetting"] | {"stocks": str(EXAMPLES / "stocks.csv")}}
    assert "cannot name a file" in api.post("/v1/campaigns", json=named).text
    api.create(data)
    for format, text in {
        "worklist": "water,g1-1,A1",
        "liquids": "0.1 M",
        "opentrons": "def run",
    }.items():
        assert text in api.get(f"{api.path}/plate", params={"format": format}).text


@pytest.mark.parametrize(
    ("amount", "concentration", "molar_mass", "volume"),
    [
        ("5 mM", "0.1 M", None, 10),
        ("50 µM", "1 mmol/L", None, 10),
        ("2 umol", "0.2 M", None, 10),
        ("1 x", "20X", None, 10),
        ("5 % v/v", None, None, 10),
        ("1 mg/mL", "2 % w/v", None, 10),
        ("5 mM", "10 g/L", 100, 10),
        ("0.01 mL", "3 M", None, 10),
        ("10 uL", "100 mg/g", None, 10),
        ("50 uL/mL", None, None, 10),
        ("5 ppm", "100 ppm", None, 10),
        ("5 U/mL", "0.1 kU/mL", None, 10),
    ],
)
def test_units_are_converted(amount, concentration, molar_mass, volume):
    assert units.stock_volume(amount, concentration, 200, molar_mass) == volume


@pytest.mark.parametrize(
    ("amount", "concentration", "message"),
    [
        *(
            (one, None, "share of a mass")
            for one in ["100 mg/g", "0.1 mol/mol", "5 wt%", "1 µg/kg"]
        ),
        ("5 %", "100 mg/g", "share of a mass"),
        ("0.1 mol/kg", "1 mol/kg", "share of a mass"),
        *((one, "1 M", "not an amount") for one in ["ppt", "degC", "5 deg", "1 pt", "5 mm"]),
        ("50 ppm", None, "by mass or by volume"),
        ("5 mg", "10 mg", "not a concentration"),
    ],
)
def test_units_that_give_no_volume_are_refused(amount, concentration, message):
    with pytest.raises(InputError, match=message):
        units.stock_volume(amount, concentration, 200, 100)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"wells": 384}, "holds 112 uL, and well_volume is 200 uL"),
        ({"labware": "nest_96_wellplate_100ul_pcr_full_skirt"}, "holds 100 uL"),
        ({"labware": "greiner_384_wellplate_240ul"}, "has 384 wells, and the plate has 96"),
    ],
)
def test_a_plate_that_does_not_fit_its_labware_has_a_worklist_but_no_protocol(settings, message):
    with start(pipetted([number("a (mM)", 0, 50)], [stock("a", "1 M")], **settings)) as campaign:
        worklist = campaign.worklist(campaign.ask())
        assert message in survey.review(campaign.problem).warnings[0]
        with pytest.raises(InputError, match="1,536"):
            opentrons.protocol("test", campaign.problem.pipetting, 1536, {}, 0)
    assert worklist.transfers and worklist.protocol is None
    assert message in worklist.notes[0]


@pytest.mark.slow
def test_the_protocol_checks_labware_whose_name_does_not_say_what_it_holds():
    settings = {"wells": 384, "labware": "smc_384_read_plate"}
    with start(pipetted([number("a (mM)", 0, 50)], [stock("a", "1 M")], **settings)) as campaign:
        campaign.write_plate("plate.csv")
    command = [ROOT / ".opentrons/bin/python", "-c", SIMULATE, "plate-opentrons.py"]
    run = subprocess.run(command, env={"HOME": str(Path.cwd())}, capture_output=True, text=True)
    assert "does not have 384 wells that hold 200 uL" in run.stderr


def test_each_column_of_stocks_is_used_or_named(caplog):
    text = "name,concentration,molar mass (kDa),vendor\nBSA,2 mg/mL,66,a\nNaCl,1 M,58.44 g/mol,b\n"
    found = stocks.read(Source("stocks.csv", text.encode()))
    assert [one.molar_mass for one in found] == [66_000, 58.44]
    assert "no key of a stock solution: 'vendor'" in caplog.text
    with pytest.raises(InputError, match=r"'Conc\.' is not known. Did you mean 'concentration'"):
        stocks.read(Source("stocks.csv", b"name,Conc.\nglycerol,50 %\n"))
    with pytest.raises(InputError, match=r"cell A2 \(name\): it shows the error #REF!"):
        stocks.read(Source("stocks.csv", b"name,concentration\n#REF!,1 M\n"))


@pytest.mark.parametrize(
    "text",
    [
        "name,concentration\nNaCl,0.5 M\n",
        "Stocks of May\n\nStock;Concentration;Unit;made by\r\nNaCl;0,5;M;Ann\r\n;;;\r\n",
        "name,concentration,molar mass\n,(M),-\nNaCl,0.5,58.44\n",
        "Name\tconcentration (M)\nNaCl\t0.5\n",
        "name;concentration\n NaCl ;0,5M\n",
    ],
)
def test_a_table_of_stocks_is_read_as_people_write_it(text):
    (found,) = stocks.read(Source("stocks.csv", text.encode()))
    assert (found.name, found.concentration) == ("NaCl", "0.5 M")


@pytest.mark.parametrize(
    ("listed", "settings", "message"),
    [
        ([stock("salt", "1 M"), stock("slat", "1 M")], {}, "slat: it is no numeric variable"),
        ([stock("salt", "5 mg/mL")], {}, "like units, or a molar mass"),
        ([stock("salt", "9**9**9 M")], {}, "not an amount"),
        ([stock("salt", "10 M")], {}, "below min_volume. Dilute"),
        ([stock("salt", "1 mM")], {}, "leave 2 uL for the solvent"),
        ([stock("salt", "1 M"), stock("p", "1 M")], {}, "mix has no unit"),
        ([stock("salt", "1 M"), stock("p")], {}, "no stock solution of q"),
        ([stock("salt", "1 M")], {"well_volume": "200 g"}, "not a volume"),
        ([stock("salt", "1 M")], {"units": {"mix": "mM"}}, "no stock solution of mix"),
    ],
)
def test_what_cannot_be_pipetted_is_refused_with_its_cause(listed, settings, message):
    with pytest.raises(InputError, match=message):
        start(pipetted([number("salt (mM)", 5, 50), mixture("pq")], listed, **settings))
