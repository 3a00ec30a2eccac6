"""A search setting that would do nothing is refused where it comes in, and nowhere else."""

from contextlib import closing
from pathlib import Path

import pytest

from evohedra import Campaign, InputError, Problem, Source
from evohedra.state.database import Database
from helpers import NO_MODEL, category, cli, drive, save, spec, start

TWO = {"candidates": ["gp", "svr"]}
BY_GENERATION = {"preset": "generation-control"}
OLD = Source("old.csv", b"a,b,y\n0,0,1\n1,1,2")

# A setting, the others beside which it does nothing, and others beside which it does something.
CASES = [
    ("models", {"margin": 0.5}, {}, {"models": TWO}),
    ("models", {"margin": 0}, {"models": {"candidates": ["gp", "gp"]}}, {"models": TWO}),
    (
        "models",
        {"criterion": "mae"},
        {},
        {"models": {"candidates": [{"family": "mlp", "layers": [[1, 3]]}]}},
    ),
    ("models", {"ratio": 0.5}, {"models": TWO}, {"models": TWO | {"criterion": "msereg"}}),
    ("models", {"folds": 3}, NO_MODEL, {}),
    ("models", {"discrete_inputs": False}, NO_MODEL, NO_MODEL | {"models": TWO}),
    ("clusters", {"min_size": 5}, NO_MODEL, {}),
    ("genetic", {"inner_generations": 2}, NO_MODEL, {}),
    ("genetic", {"tournament": 4}, {}, {"genetic": {"selection": "tournament"}}),
    ("genetic", {"pressure": 1}, {"genetic": {"selection": "tournament"}}, {}),
    ("genetic", {"recombination": "line"}, {"genetic": {"crossover": 0}}, {}),
    ("genetic", {"shrink": 1}, {"genetic": {"mutation": 0}}, {}),
    ("genetic", {"mutation": 0.1}, {"variables": [category("s", "xyz")]}, {}),
    ("control", {"model_generations": 2}, {}, {"control": {"kind": "none"}}),
    ("control", {"adaptive": True}, {}, BY_GENERATION),
    ("control", {"adaptive": True}, {"control": {"kind": "none"}}, BY_GENERATION),
    ("control", {"representative_by": "centre"}, {}, {"control": {"representative": 1}}),
    ("control", {"random": 1}, NO_MODEL, {}),
    ("control", {"random": 1}, BY_GENERATION, BY_GENERATION | {"control": {"enlarge": 3}}),
    ("control", {"enlarge": 3}, NO_MODEL, {}),
    ("control", {"training_cap": 9}, NO_MODEL, {}),
]


@pytest.mark.parametrize(("step", "setting", "idle", "useful"), CASES, ids=str)
def test_a_setting_is_refused_only_where_it_does_nothing(step, setting, idle, useful):
    def beside(others):
        return spec(budget=9, **others | {step: others.get(step, {}) | setting})

    (key,) = setting
    with pytest.raises(
        InputError, match=rf"^search: {step}\.{key} does nothing, since .*Remove it"
    ):
        start(beside(idle))
    start(beside(useful)).close()


@pytest.mark.slow
def test_the_command_line_names_every_idle_setting_and_stores_nothing():
    file = save(spec(models={"margin": 0.5}, control={"adaptive": True}))
    for command in ("check", "create"):
        said = cli(command, file, code=1)
        assert "models.margin does nothing" in said and "control.adaptive does nothing" in said
    assert not Path("evohedra.db").exists()


def test_the_server_refuses_them_on_every_route(api):
    api.create()
    idle = spec(name=api.name, genetic={"tournament": 3})
    refusals = [
        api.post("/v1/campaigns", json=idle | {"name": "other"}),
        api.put(f"{api.path}/problem", json=idle),
    ]
    for answer in refusals:
        assert (answer.status_code, "genetic.tournament does nothing" in answer.text) == (422, True)
    for route in ("/v1/problems/review", f"{api.path}/problem/review"):
        (mistake,) = api.post(route, json=idle).json()["mistakes"]
        assert mistake["place"] == ["search", "genetic", "tournament"]
    assert api.status()["version"] == 1


@pytest.mark.slow
def test_a_stored_campaign_keeps_its_idle_setting_and_gets_no_new_one():
    data = spec(budget=8, models={"margin": 0.5})
    with closing(Database.open(create=True)) as database:
        database.create(Problem.model_validate(data))
    Path("simulator.py").write_text("def measure(point):\n    return point['a']\n")
    assert "8 evaluated" in cli("run", save(data), "--function", "simulator.py:measure")
    cli("update", save(spec(budget=12, models={"margin": 0.5})))
    with Campaign.open("test") as campaign:
        campaign.extend(4)
        campaign.pin("gp")
        assert len(drive(campaign)) == 2
        with pytest.raises(InputError, match=r"^search: models\.criterion does nothing[^\n]*$"):
            campaign.update(spec(models={"margin": 0.5, "criterion": "mae"}))
        with pytest.raises(InputError, match=r"models\.margin does nothing"):
            campaign.update(spec(models={"margin": 0.6}))


def test_an_update_that_makes_a_setting_idle_is_refused():
    with start(spec(clusters={"min_size": 5})) as campaign:
        with pytest.raises(InputError, match=r"clusters\.min_size does nothing"):
            campaign.update(spec(clusters={"min_size": 5}, **NO_MODEL))
        campaign.update(spec(control={"adaptive": False}, **NO_MODEL))
        campaign.pin(None)


@pytest.mark.slow
def test_a_search_with_no_model_takes_no_source_and_claims_none():
    with start(spec(name="other")) as other, start(spec(**NO_MODEL), "evohedra.db") as campaign:
        drive(other, generations=1)
        with pytest.raises(InputError, match="its search has no model"):
            campaign.import_results(OLD, source="old")
        with pytest.raises(InputError, match="its search has no model"):
            campaign.learn_from(other)
        campaign.update(spec())
        campaign.import_results(OLD, source="old")
        assert "also learns from old" in cli("status", "test")
        campaign.update(spec(**NO_MODEL))
    said = cli("status", "test")
    assert "also learns" not in said and "does not use old" in said
