"""What a sheet or an answer tells beside plain values: bounds, errors, other cells, and slots."""

from pathlib import Path

import pandas
import pytest

from evohedra import ConflictError, InputError, Outcome
from helpers import category, cli, mixture, read_csv, save, spec, start, write_csv

PERCENT = [{"name": "y", "goal": "maximize", "range": [0, 100]}]
METALS = ["Mn", "Na", "W", "Li", "Co"]


def sheet(text, name="sheet.csv"):
    Path(name).write_text(text, encoding="utf-8")
    return name


def catalysts(**rules):
    metals = mixture(METALS, "metals", total=100, step=1, active=[1, 3], **rules)
    return spec([metals, category("support", ["SiO2", "MgO"])])


def present(row):
    return {name: row[name] for name in METALS if row[name]}


@pytest.mark.slow
def test_a_plate_keeps_bounds_errors_and_other_cells(location):
    with start(spec(objectives=PERCENT), location) as campaign:
        campaign.write_plate("plate.csv", wells=24)
        cells = [
            ("<0,1", "", "007"),
            ("≥90%", "", "=1+1"),
            ("41,5", "0,5", "B"),
            ("failed", "", "C"),
        ]
        rows = [
            row | {"y": y, "Y SD": sd, "sample": sample, "note": "cloudy"}
            for row, (y, sd, sample) in zip(read_csv("plate.csv"), cells, strict=True)
        ]
        write_csv("plate.csv", rows, delimiter=";")
        campaign.tell_plate("plate.csv")
        assert campaign.best().meta == {"sample": "=1+1", "note": "cloudy"}
        assert "y > 90 (sample = =1+1" in cli("status", "test", "--store", location)

        campaign.export("all.csv")
        exported = [(r["y"], r["y sd"], r["sample"], r["note_"]) for r in read_csv("all.csv")]
        assert exported == [
            ("<0.1", "", "007", "cloudy"),
            (">90", "", "'=1+1", "cloudy"),
            ("41.5", "0.5", "B", "cloudy"),
            ("", "", "C", "cloudy"),
        ]
        before = campaign.rows()
        assert len(campaign.tell_plate("all.csv").repeated) == 3
        assert campaign.rows() == before
        # Nothing in these files would be lost.
        campaign.export("all.csv")
        campaign.write_plate("plate.csv")


def test_a_later_note_is_kept_and_an_old_sheet_does_not_undo_it():
    with start() as campaign:
        id = campaign.ask()[0].id
        campaign.tell_plate(sheet(f"id,y,notes\n{id},1,wet\n", "old.csv"))
        new = sheet(f"id,y,notes\n{id},1,wet and brown\n")
        with pytest.raises(ConflictError, match="C2"):
            campaign.export(new)
        assert campaign.tell_plate(new).repeated == (id,)
        campaign.tell_plate("old.csv")
        assert campaign.best().meta == {"notes": "wet and brown"}
        assert [one.meta["notes"] for one in campaign.revisions(id)] == ["wet", "wet and brown"]


@pytest.mark.slow
def test_a_bound_is_not_the_same_result_as_its_number():
    with start(store="evohedra.db") as campaign:
        id = campaign.ask()[0].id
        campaign.tell({id: {"y": "<0.1"}})
        with pytest.raises(ConflictError, match=r"y = <0\.1, not 0\.1"):
            campaign.tell({id: 0.1})
        cli("correct", "test", id, "a=0.5")
        assert campaign.best().bounds == {"y": "<"}
        cli("correct", "test", id, "y=0.07")
        cli("correct", "test", id, "y sd=0.01")
        last = campaign.revisions(id)[-1]
    assert (last.values, last.bounds, last.std) == ({"y": 0.07}, {}, {"y": 0.01})


@pytest.mark.parametrize("cells", ["0.5,0.5,<,", "0.5,0.5,<<1,", "0.5,0.5,1,-1", "<0.5,0.5,1,"])
def test_a_bad_bound_or_error_names_its_cell(cells):
    with start() as campaign, pytest.raises(InputError, match=r"cell [ACD]3"):
        campaign.import_results(sheet(f"a,b,y,y sd\n0.1,0.1,1,\n{cells}\n"))


def test_an_import_keeps_other_columns_also_when_they_come_later():
    with start() as campaign:
        long = "x" * 300
        campaign.import_results(sheet(f"id,a,b,y,notes\nS-1,0.1,0.2,>3,{long}\n"))
        again = sheet(f"id,a,b,y,Notes,who\nS-1,0.1,0.2,>3,{long},AB\n")
        assert len(campaign.import_results(again).repeated) == 1
        (row,) = campaign.rows()
    assert (row["id_"], row["y"], row["notes"], row["who"]) == ("S-1", ">3", long, "AB")


def test_an_earlier_campaign_keeps_its_bounds():
    with start(spec(name="old"), "store.db") as old, start(spec(), "store.db") as new:
        old.tell([Outcome(id=job.id, values={"y": "<2"}, std={"y": 1}) for job in old.ask()])
        new.learn_from("old")
        learned = new.repository.everything_learned()
    assert [(one.bounds, one.std) for one in learned] == [({"y": "<"}, {"y": 1})] * 4


@pytest.mark.slow
def test_an_evaluators_other_keys_are_kept():
    answer = "{'y': '>2', 'y sd': 0.5, 'host': 'n7', 'steps': 12, 'files': ['a', 'b']}"
    sheet(f"def f(point):\n    return {answer}\n", "simulator.py")
    cli("run", save(spec(budget=4)), "--function", "simulator.py:f")
    cli("export", "test", "-o", "all.csv")
    row = read_csv("all.csv")[0]
    kept = [row[name] for name in ("y", "y sd", "host", "steps", "files")]
    assert kept == [">2", "0.5", "n7", "12", '["a", "b"]']


def test_the_report_shows_known_errors_and_other_cells_stay_text():
    with start() as campaign:
        id = campaign.ask()[0].id
        campaign.tell(Outcome(id=id, values={"y": 1}, std={"y": 2}, meta={"<b>": "<script>1"}))
        campaign.report("report.html", analyse=False)
    page = Path("report.html").read_text()
    assert "<small>&lt;b&gt;</small> &lt;script&gt;1" in page
    assert "<small>sd 2</small>" in page


@pytest.mark.parametrize(
    "text",
    [
        "M1,M1 amount,M2,M2 amount,support,y\nMn,60,Na,40,SiO2,1\nW,100,,,MgO,2\n",
        "y,m2 AMOUNT,M2,M1 amount,M1,support\n1,60,mn,40,Na,SiO2\n2,100,W,0,n.a.,MgO\n",
        "Run 4\nmetal 1;metal 2;wt% 1;wt% 2;support;y\nMn;Na;60,0;40%;SiO2;1\nW;NA;100;;MgO;2\n",
        "first,share,second,share,support,y\nMn,60,Na,40,SiO2,1\nW,100,-,-,MgO,2\n",
        "M1,M1_Z,M2,M2_Z,M1_mol%,M2_mol%,support,y\nMn,25,Na,11,60,40,SiO2,1\nW,74,,0,100,0,MgO,2\n",
    ],
)
def test_slots_are_read_however_they_are_named_and_ordered(text):
    with start(catalysts()) as campaign:
        campaign.import_results(sheet(text))
        rows = sorted(campaign.rows(), key=lambda row: row["y"])
    assert [present(row) for row in rows] == [{"Mn": 60, "Na": 40}, {"W": 100}]
    assert "M1" not in rows[0]


@pytest.mark.slow
def test_where_the_amounts_are_not_clear_it_asks_and_a_map_settles_it():
    text = "M1,M2,M1 mol,M2 mol,M1 wt,M2 wt,support,y\nMn,Na,60,40,78,22,SiO2,1\n"
    with start(catalysts(), "evohedra.db") as campaign:
        assert "--map 'M1 amount=COLUMN'" in cli("import", "test", sheet(text), code=1)
        cli("import", "test", "sheet.csv", "--map", "M1 amount=M1 wt", "--map", "M2 amount=M2 wt")
        (row,) = campaign.rows()
    assert (present(row), row["M1 mol"]) == ({"Mn": 78, "Na": 22}, "60")


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("Mn,60,Ru,40", r"cell C4 \(M2\): 'Ru' is not one"),
        ("Mn,60,Na,", r"cell D4 \(M2 amount\): Na needs an amount"),
        ("Mn,60,,40", r"cell C4 \(M2\): it has an amount, but no component"),
        ("Mn,600,Na,40", "row 4: Mn is 600"),
    ],
)
def test_a_bad_slot_names_its_cell(row, said):
    good = "Mn,60,Na,40,SiO2,1\nW,50,Li,50,MgO,2"
    with start(catalysts()) as campaign:
        path = sheet(f"M1,M1 amount,M2,M2 amount,support,y\n{good}\n{row},MgO,3\n")
        with pytest.raises(InputError, match=said):
            campaign.import_results(path)
        assert len(campaign.import_results(path, skip_bad=True).measured) == 2


def test_a_plate_in_slots_makes_the_round_trip_with_a_changed_dose():
    with start(catalysts(slots=["M1", "M2", "M3"])) as campaign:
        jobs = campaign.write_plate("plate.csv")
        campaign.write_plate("plate.csv")
        rows = [row | {"y": "1"} for row in read_csv("plate.csv")]
        for job, row in zip(jobs, rows, strict=True):
            written = {row[s]: float(row[f"{s} amount"]) for s in ("M1", "M2", "M3") if row[s]}
            assert written == present(job.point)
        rows[0] |= {"M1": "", "M1 amount": "", "M2": "Co", "M2 amount": "99", "M3": "W"}
        rows[0]["M3 amount"] = "1.5"
        write_csv("plate.csv", rows)
        assert campaign.tell_plate("plate.csv").dosed_differently == (jobs[0].id,)
        assert present(campaign.revisions(jobs[0].id)[0].point) == {"Co": 99, "W": 1.5}
        campaign.export("all.xlsx")
        campaign.export("all.xlsx")
        assert len(campaign.tell_plate("all.xlsx").repeated) == 4
        own = pandas.DataFrame([{"M1": "Li", "M1 amount": 100, "support": "MgO"}])
        assert len(campaign.predict(own)) == 1


@pytest.mark.parametrize(
    "text",
    [
        "Mn,Na,W,Li,support,y\n25,25,25,25,MgO,1\n",
        "M1,M2,M3,M4,x1,x2,x3,x4,support,y\nMn,Na,W,Li,25,25,25,25,MgO,1\n",
    ],
)
def test_a_recipe_that_does_not_fit_in_the_slots_is_read_and_exported_whole(text):
    with start(catalysts(slots=["M1", "M2", "M3"])) as campaign:
        campaign.import_results(sheet(text))
        assert present(campaign.rows()[0]) == dict.fromkeys(METALS[:4], 25)
