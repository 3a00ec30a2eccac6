"""Earlier campaigns teach as far as they hold, and are never this campaign's results."""

from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas
import pytest

from checker import assert_sound
from evohedra import Campaign, InputError, NotFoundError, Source
from evohedra.analysis import findings
from evohedra.engine import driver
from evohedra_schemas import wording
from evohedra_schemas.records import EarlierResult
from evohedra_worker.transport.tasks import STEPS
from helpers import category, cli, drive, flat, hill, linear, mixture, number, save, spec, start


def table(measure=hill, rows=40, seed=0):
    frame = pandas.DataFrame(np.random.default_rng(seed).random((rows, 2)), columns=["a", "b"])
    return frame.assign(y=frame.apply(measure, axis="columns"))


def csv(text):
    return Source("earlier.csv", text.encode())


def points_of(campaign):
    return [result.point for result in campaign.repository.find(EarlierResult)]


def trust(campaign):
    findings.refresh(campaign.repository, campaign.runner)
    return {
        one.name: one for one in findings.stored(campaign.repository)[0].explanations[0].sources
    }


@pytest.mark.slow
@pytest.mark.parametrize("goal", ["maximize", "minimize"])
def test_the_very_first_batch_uses_results_in_other_units(goal):
    sign = 1 if goal == "maximize" else -1
    objectives = [{"name": "y", "goal": goal, "range": [-1, 1]}]
    with start(spec(objectives=objectives)) as campaign:
        campaign.import_results(table(lambda p: 500 + 80 * sign * hill(p)), source="2025")
        assert max(hill(job.point) for job in campaign.ask()) > -0.01
        assert campaign.best() is None
        drive(campaign, lambda point: sign * hill(point), 2)
        status = campaign.status()
        (forecast,) = campaign.predict({"a": 0.9, "b": 0.1})
    assert (status.imported, status.evaluated, status.earlier) == (0, 8, {"2025": 40})
    assert abs(status.best.values["y"]) < 0.01
    assert sign * forecast.predicted["y"].mean == pytest.approx(-0.61, abs=0.3)


@pytest.mark.slow
def test_the_report_tells_a_true_source_from_a_useless_and_an_inverted_one():
    noise = np.random.default_rng(1)
    for measure, words in (
        (hill, "the model relies on it"),
        (lambda point: -hill(point), "It says the opposite"),
        (lambda point: noise.random(), "the model hardly uses it"),
    ):
        with start() as campaign:
            campaign.import_results(table(measure), source="<2025>")
            campaign.import_results(table(rows=14, seed=2))
            assert max(map(hill, flat(drive(campaign, hill, 1)))) > -0.01
            campaign.report("report.html")
        assert words in Path("report.html").read_text()
        assert "campaign &lt;2025&gt;, with 40 results" in Path("report.html").read_text()


@pytest.mark.slow
def test_each_of_several_sources_gets_its_own_weight():
    with start() as campaign:
        campaign.import_results(table(), source="alike")
        campaign.import_results(table(lambda point: point["a"], seed=1), source="unlike")
        campaign.import_results(table(rows=20, seed=2))
        found = trust(campaign)
    assert found["alike"].weight > 0.7 > 0.2 > abs(found["unlike"].weight)


def peak_at(a, b):
    return lambda point: -((point["a"] - a) ** 2) - (point["b"] - b) ** 2


@pytest.mark.slow
@pytest.mark.parametrize("goal", ["maximize", "minimize"])
def test_many_campaigns_show_where_to_look_whatever_their_units_and_slips(
    goal, location, monkeypatch
):
    monkeypatch.setitem(STEPS, "history", learn := Mock(wraps=STEPS["history"]))
    sign = 1 if goal == "maximize" else -1
    with start(spec(objectives=[{"name": "y", "goal": goal}]), location) as campaign:
        for seed in range(8):
            earlier = table(rows=15, seed=seed)
            earlier["y"] = sign * 10.0**seed * np.exp(5 * earlier["y"])
            earlier.loc[0, "y"] *= 1000 if seed == 3 else 1
            campaign.import_results(earlier, source=f"old {seed}")
        (first,) = drive(campaign, lambda point: sign * hill(point), 1)
        drive(campaign, lambda point: sign * hill(point), 1)
        assert learn.call_count == 1
        campaign.forget("old 3")
        campaign.ask()
        assert learn.call_count == 2
    assert max(map(hill, first)) > -0.02


@pytest.mark.slow
def test_a_few_results_tell_which_kind_of_earlier_campaign_this_one_is_like():
    kinds = {"left": peak_at(0.15, 0.8), "right": peak_at(0.85, 0.2)}
    with start() as campaign:
        for seed, kind in enumerate(["left"] * 9 + ["right"] * 3):
            campaign.import_results(table(kinds[kind], 20, seed), source=f"{kind} {seed}")
        first = [job.point for job in campaign.ask()]
        assert all(max(map(measure, first)) > -0.1 for measure in kinds.values())
        campaign.tell({job.id: kinds["right"](job.point) for job in campaign.ask()})
        assert (
            np.median([kinds["right"](point) for point in flat(drive(campaign, kinds["right"], 1))])
            > -0.1
        )
        campaign.import_results(table(kinds["right"], 14, 20))
        weights = dict.fromkeys(kinds, 0)
        for name, one in trust(campaign).items():
            weights[name.split()[0]] += one.weight
        assert wording.earlier_campaigns(campaign.status()).endswith("(20 results) and 2 more.")
    assert weights["right"] > 2 * abs(weights["left"])


@pytest.mark.slow
def test_many_campaigns_may_lack_variables_and_objectives_and_stand_beside_a_fidelity():
    objectives = [{"name": "y", "goal": "maximize"}, {"name": "w", "max": 0.5}]
    fidelities = [{"name": "coarse", "cost": 0.1}, {"name": "fine", "cost": 1}]
    variables = [number("a"), number("b"), number("t")]
    with start(spec(variables, objectives=objectives) | {"fidelities": fidelities}) as campaign:
        for seed in range(5):
            earlier = table(rows=25, seed=seed)
            earlier["y"] = earlier["y"].map(lambda y: y if y > -0.3 else "<-0.3")
            campaign.import_results(
                earlier.assign(w=earlier["a"]) if seed < 2 else earlier, source=str(seed)
            )
        batches = drive(campaign, lambda point: {"y": hill(point), "w": point["a"]}, 3)
    assert max(map(hill, batches[0])) > -0.03


@pytest.mark.slow
def test_each_of_many_campaigns_gets_its_own_verdict():
    with start() as campaign:
        for seed in range(6):
            measure = (lambda point: -hill(point)) if seed == 5 else hill
            campaign.import_results(table(measure, 20, seed), source=str(seed))
        campaign.import_results(table(rows=12, seed=9))
        *alike, opposite = trust(campaign).values()
    assert min(one.chance_of_agreement for one in alike) > 0.9
    assert opposite.chance_of_opposition > 0.9


@pytest.mark.slow
def test_several_campaigns_are_imported_at_once_or_not_at_all():
    for name in ("p", "q", "new"):
        with start(spec(name=name), "evohedra.db") as campaign:
            drive(campaign, generations=int(name != "new"))
    cli("import", "new", "--campaign", "p", "--campaign", "nobody", code=1)
    assert "q: 4 matched" in cli("import", "new", "--campaign", "p", "--campaign", "q")
    cli("forget", "new", "--source", "p", "--source", "nobody", code=1)
    with Campaign.open("new") as new:
        assert new.status().earlier == {"p": 4, "q": 4}
        cli("forget", "new", "--source", "p", "--source", "q")
        assert not new.status().earlier


@pytest.mark.slow
def test_related_campaigns_are_offered_until_it_learns_from_them(location):
    others = {
        "same": spec(),
        "wider": spec([number("a"), number("c")]),
        "empty": spec(),
        "other variables": spec([number("c"), number("d")]),
        "other objective": spec(objectives=[{"name": "z", "goal": "maximize"}]),
    }
    for name, data in others.items():
        with start(data | {"name": name}, location) as other:
            drive(other, lambda point: sum(point.values()), int(name != "empty"))
    offered = cli("create", save(spec(name="new one")), "--store", location)
    assert "same (4 results), wider (4 results)." in offered
    assert "evohedra import 'new one' --campaign same" in offered
    with Campaign.open("new one", location) as new:
        new.learn_from("same", source="last year")
        assert new.related() == {"wider": 4}
        new.forget("last year")
        assert list(new.related()) == ["same", "wider"]


@pytest.mark.slow
def test_its_points_may_be_suggested_and_its_other_labels_never_are():
    data = spec([category("m", "pqrs"), category("n", "uv")], batch=1)
    with start(data) as campaign:
        rows = "m,n,y\np,u,1\nq,u,9\nr,u,2\nq,v,5\ngone,u,9.5\ns,v,0"
        receipt = campaign.import_results(csv(rows), source="old")
        points = flat(drive(campaign, lambda point: (point["m"] == "q") + (point["n"] == "u")))
    assert "labels of m that teach and are never suggested: gone" in receipt.notes
    assert points[0] == {"m": "q", "n": "u"}
    assert len(points) == 8
    assert_sound(data, points)


@pytest.mark.slow
def test_a_source_may_lack_a_variable_and_an_objective_and_have_others():
    objectives = [{"name": "y", "goal": "maximize"}, {"name": "w", "goal": "minimize"}]
    variables = [number("a"), number("b"), number("t", shared=True), category("s", "xy")]
    data = spec(variables, [linear("ab", max=0.8)], objectives=objectives)
    with start(data) as campaign:
        receipt = campaign.import_results(table().assign(pressure=3), source="old")
        batches = drive(campaign, lambda point: {"y": hill(point), "w": point["t"]}, 2)
    assert "columns that were not used: pressure" in receipt.notes
    assert max(map(hill, batches[0])) > -0.05
    assert [len({point["t"] for point in batch}) for batch in batches] == [1, 1]
    assert_sound(data, flat(batches))


@pytest.mark.parametrize(
    ("total", "rows"),
    [(1, "75,25\n50,50"), (100, "0.75,0.25\n0.5,0.5"), (1, "3,1\n2,2"), (100, "15,5\n10,10")],
)
def test_a_mixture_in_another_total_is_scaled(total, rows):
    with start(spec([mixture(["Fe", "Co"], total=total)])) as campaign:
        campaign.import_results(csv("y,Fe,Co\n1," + rows.replace("\n", "\n2,")), source="old")
        assert sorted(point["Fe"] / total for point in points_of(campaign)) == [0.5, 0.75]


def test_another_component_counts_by_its_descriptors_and_a_pressure_is_no_phosphorus():
    data = spec([mixture(["Na", "K", "Fe", "Ni"], active=[1, 1], descriptors="elements")], batch=1)
    rows = "Na,Fe,Rb,Cs,Co,P,y\n1,0,0,0,0,5,4\n0,1,0,0,0,5,1\n"
    rows += "0,0,1,0,0,5,9\n0,0,0,1,0,5,9\n0,0,0,0,1,5,1"
    with start(data) as campaign:
        campaign.import_results(csv(rows), source="old")
        assert all("Rb" in point and "P" not in point for point in points_of(campaign))
        assert campaign.ask()[0].point == {"Na": 0, "K": 1, "Fe": 0, "Ni": 0}


def test_importing_again_adds_only_new_rows_and_bad_input_changes_nothing():
    with start() as campaign:
        campaign.import_results(table(rows=5), source="old")
        again = campaign.import_results(table(rows=8), source="old")
        assert again.summary == "8 matched, 3 measured, 5 already stored"
        for text, source, message in (
            ("a,b,y\n0.1,0.2,1\n0.3,x,2", "old", r"cell B3 \(b\): 'x' is not a number"),
            ("c,d,y\n1,2,3", "old", "there is no column 'a'"),
            ("a,b,y\n0.1,0.2,1", "", "source"),
        ):
            with pytest.raises(InputError, match=message):
                campaign.import_results(csv(text), source=source)
        campaign.import_results(table(seed=3), source="new", dry_run=True)
        assert campaign.status().earlier == {"old": 8}
        with pytest.raises(InputError, match="between labels and numbers"):
            campaign.update(spec([category("a", "xy"), number("b")]))


@pytest.mark.slow
def test_a_stored_campaign_teaches_through_a_dump(location):
    cost = [{"name": "cost", "goal": "minimize"}]
    with start(spec(name="old", objectives=cost), location) as old:
        old.import_results(table(lambda point: -hill(point)), {"cost": "y"})
        old.exclude(old.best().id)
    with start(spec(name="new"), location) as new:
        for name, error in (("new", InputError), ("nobody", NotFoundError)):
            with pytest.raises(error, match=name):
                new.learn_from(name)
        assert "cost was negated" in cli("import", "new", "--campaign", "old", "--store", location)
        new.dump(Path("new.dump"))
    cli("restore", "new.dump", "--store", "other.db")
    with Campaign.open("new", "other.db") as restored:
        assert restored.status().earlier == {"old": 39}
        assert max(hill(job.point) for job in restored.ask()) > -0.01


def test_suggestions_that_nobody_has_seen_are_chosen_again():
    with start() as campaign:
        driver.advance(campaign.repository, campaign.runner)
        campaign.import_results(table(), source="old")
        assert {job.generation for job in campaign.ask()} == {2}


def test_over_http(api):
    api.create(spec())
    text = table().to_csv(index=False)
    api.post(f"{api.path}/import", params={"source": "old"}, content=text).raise_for_status()
    assert api.status()["earlier"] == {"old": 40}
    assert "no campaign" in api.call("learn", 404, campaign="nobody")["detail"]


@pytest.mark.slow
def test_a_thesis_preset_and_a_pinned_process_still_run():
    with start(spec(preset="individual-control")) as campaign:
        campaign.import_results(table(), source="old")
        assert max(map(hill, flat(drive(campaign, hill, 2)))) > -0.05
    with start() as campaign:
        campaign.import_results(table(), source="old")
        drive(campaign, hill, 2)
        campaign.pin("gp")
        campaign.ask()
        assert [one.model for one in campaign.models()[0].models if one.chosen] == ["gp"]
        assert trust(campaign)["old"].weight > 0.7
