"""No change of the problem alters what a job was or what a row measured."""

import pytest

from evohedra import Campaign, Source
from evohedra.operations.consequences import consequences
from evohedra.state.ranking import rank
from evohedra_schemas.errors import InputError
from evohedra_schemas.problem import Problem
from helpers import NO_MODEL, category, mixture, number, read_csv, spec, start, write_csv

TABLE = b"T,s,rpm,y\n20,p,200,30\n80,p,400,90\n"


def problem(*variables, y=None, **others):
    variables = variables or (number("T", 20, 120, "integer"), category("s", "pq"))
    return spec(
        list(variables), objectives=[{"name": "y", "goal": "maximize"} | (y or {})], **others
    )


RENAMED = problem(
    number("heat", 20, 120, "integer", was="T"),
    category("solvent", ["water", "q"], was="s", were={"water": "p"}),
    y={"name": "yield", "was": "y"},
)


def test_a_copy_knows_the_former_names_and_the_rows_that_have_them():
    with start(problem()) as campaign:
        campaign.import_results(Source("t", TABLE))
        campaign.update(RENAMED)
        copy = campaign.copy("copy", results=True)
        receipt = copy.import_results(Source("t", TABLE + b"50,p,300,95\n"))
        assert (len(receipt.repeated), len(receipt.measured)) == (2, 1)
        assert copy.best().point == {"heat": 50, "solvent": "water"}
        assert copy.update(RENAMED | {"name": "copy"}).version == 1


def test_the_advice_on_a_cell_that_is_no_number_keeps_its_row_once():
    with start(problem()) as campaign:
        table = b"sample,T,s,y,impurity\nS1,20,p,30,n.d.\nS2,80,p,90,2\n"
        first, _ = campaign.import_results(Source("t", table)).measured
        limited = problem()
        limited["objectives"].append({"name": "impurity", "max": 1})
        with pytest.raises(InputError, match=rf"(?s)S1 \({first}\).*Exclude those"):
            campaign.update(limited)
        campaign.exclude(first)
        campaign.update(limited)
        campaign.exclude(first, undo=True)
        campaign.tell({first: {"impurity": 0}}, correct=True)
        assert campaign.best().values == {"y": 30, "impurity": 0}
        assert campaign.status().imported == 2


def test_a_new_goal_that_has_no_results_is_no_broken_limit_and_has_no_model():
    with start(problem()) as campaign:
        campaign.import_results(Source("t", TABLE))
        with_cost = problem()
        with_cost["objectives"].append({"name": "cost", "goal": "minimize"})
        campaign.update(with_cost)
        assert rank(campaign.repository).best_set_aside() is None
        campaign.ask()
        assert [view.objective for view in campaign.models()] == ["y"]


def test_results_jobs_models_and_printed_plates_follow_a_rename(store):
    with start(problem(), store) as campaign:
        campaign.import_results(Source("t", TABLE))
        jobs = campaign.write_plate("plate.csv")
        before = campaign.predict({"T": 50, "s": "p"})[0].predicted["y"].mean
        for _ in range(2):  # The same file may be given again.
            assert campaign.update(RENAMED).version == 2

        labels = {"p": "water", "q": "q"}
        assert [job.point for job in campaign.ask()] == [
            {"heat": job.point["T"], "solvent": labels[job.point["s"]]} for job in jobs
        ]
        best = campaign.best()
        assert (best.point, best.values) == ({"heat": 80, "solvent": "water"}, {"yield": 90})
        after = campaign.predict({"heat": 50, "solvent": "water"})[0].predicted["yield"].mean
        assert after == pytest.approx(before, rel=0.05)
        assert len(campaign.import_results(Source("t", TABLE)).repeated) == 2
        write_csv("plate.csv", [row | {"y": 50} for row in read_csv("plate.csv")])
        receipt = campaign.tell_plate("plate.csv")
        assert (len(receipt.measured), receipt.dosed_differently) == (4, ())


def test_a_program_that_has_the_campaign_open_sees_the_rename():
    with start(problem(**NO_MODEL), "lab.db") as ours, Campaign.open("test", "lab.db") as theirs:
        job = theirs.ask()[0]
        ours.update(RENAMED | {"search": problem(**NO_MODEL)["search"]})
        theirs.tell({job.id: {"y": 5}})
        assert theirs.best().values == {"yield": 5}


def test_a_component_is_renamed():
    with start(problem(mixture(["Cu", "Zn"]), **NO_MODEL)) as campaign:
        campaign.import_results(Source("t", b"Cu,Zn,y\n0.3,0.7,1\n"))
        campaign.update(problem(mixture(["copper", "Zn"], were={"copper": "Cu"}), **NO_MODEL))
        assert campaign.best().point == {"copper": 0.3, "Zn": 0.7}


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ([number("heat", 20, 120, "integer", assume=80), category("s", "pq")], "was"),
        ([number("heat", 20, 120, "integer", was="t"), category("s", "pq")], "Did you mean 'T'"),
        ([number("s", 20, 120, "integer", was="T"), category("T", "pq", was="s")], "has had this"),
    ],
)
def test_what_would_rewrite_the_record_is_refused(variables, message):
    with start(problem()) as campaign:
        campaign.import_results(Source("t", TABLE))
        rows = campaign.rows()
        with pytest.raises(InputError, match=message):
            campaign.update(problem(*variables))
        assert campaign.rows() == rows


def test_experiments_that_differ_in_a_removed_variable_stay_apart():
    with start(problem()) as campaign:
        campaign.import_results(Source("t", TABLE))
        campaign.update(problem(category("s", "pq")))
        best = campaign.best()
        assert (best.point["T"], best.values, best.replicates) == (80, {"y": 90}, 1)


def test_a_column_of_text_becomes_a_variable_and_its_rows_stay_the_same_rows():
    with start(problem()) as campaign:
        ids = campaign.import_results(Source("t", TABLE)).measured
        campaign.exclude(ids[1])
        speed = number("rpm", 100, 500, "integer", assume=300)
        campaign.update(problem(*problem()["variables"], speed))
        assert campaign.import_results(Source("t", TABLE)).repeated == ids
        assert [row["rpm"] for row in campaign.rows()] == [200, 400]
        assert campaign.best().id == ids[0]


def test_an_own_recipe_that_a_change_forbids_stays_on_record():
    with start(problem()) as campaign:
        campaign.ask()
        (job,) = campaign.add({"T": 110, "s": "p"})
        campaign.update(problem(number("T", 20, 60, "integer"), category("s", "pq")))
        assert {row["id"]: row["status"] for row in campaign.rows()}[job.id] == "cancelled"


def test_a_preview_names_each_consequence_and_stores_nothing():
    with start(problem()) as campaign:
        campaign.import_results(Source("t", TABLE))
        (job,) = campaign.add({"T": 110, "s": "p"})
        campaign.ask(wells=24)
        rows = campaign.rows()
        new = problem(number("heat", 20, 60, "integer", was="T"), category("s", "pq"))
        said = " ".join(consequences(campaign.repository, Problem.model_validate(new)))
        assert all(words in said for words in ("heat", job.id, "best")), said
        assert campaign.rows() == rows
