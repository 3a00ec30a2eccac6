"""The GAs of step 5 as islands: their packing, their seeds, and the settings that steer them."""

import functools

import numpy as np
import pytest
from pydantic import ValidationError

from checker import assert_sound
from evohedra import Outcome, Problem
from evohedra.engine import generation
from evohedra.runners.local import LocalRunner
from evohedra_worker import unpack
from evohedra_worker.genetic.islands import MAX_POPULATION, MIN_POPULATION
from evohedra_worker.genetic.streams import Streams
from evohedra_worker.steps import allot
from helpers import category, drive, flat, hill, linear, mixture, number, spec, start

TWO_GOALS = [{"name": "y", "goal": "maximize"}, {"name": "z", "goal": "minimize"}]
CATALYST = [mixture("abcde", active=[1, 3], min_amount=0.05), category("s", "xyz")]
PROBLEMS = {
    "one polyhedron": spec(batch=12),
    "many polyhedra": spec(CATALYST, [linear({"a": 1, "b": 2}, max=0.9)], batch=12),
    "steps that need repairs": spec(
        [number(name, step=0.01) for name in "abc"],
        [linear({"a": 3, "b": 7, "c": 2}, min=4, max=4)],
        batch=12,
    ),
    "two goals": spec(CATALYST, objectives=TWO_GOALS, batch=12, genetic={"inner_generations": 2}),
}


class RecordingRunner(LocalRunner):
    def __init__(self):
        super().__init__()
        self.stages = {}

    def execute(self, tasks, wanted):
        self.stages[tasks[0].step] = tasks
        return super().execute(tasks, wanted)


@pytest.fixture
def fanning_out(monkeypatch):
    """Even the smallest generation then has a task for each step."""
    monkeypatch.setattr(generation, "MAX_SMALL_RESULTS", -1)


def second_batch(data, runner=None):
    """After a first batch in which one job crashed."""
    names = [objective["name"] for objective in data["objectives"]]
    with start(data, broker=runner) as campaign:
        crashed, *jobs = campaign.ask()
        campaign.tell([Outcome(id=crashed.id, error="spilt")])
        for job in jobs:
            values = {"y": hill(job.point), "z": job.point["a"]}
            campaign.tell({job.id: {name: values[name] for name in names}})
        return [job.point for job in campaign.ask()]


@pytest.mark.slow
@pytest.mark.parametrize("name", PROBLEMS)
def test_the_packing_changes_no_suggestion(name, monkeypatch, fanning_out):
    batches = []
    task_counts = []
    monkeypatch.setattr(allot, "MIN_OFFSPRING_PER_TASK", 1)
    for offspring in (10**6, 200, 25):
        monkeypatch.setattr(allot, "OFFSPRING_PER_TASK", offspring)
        runner = RecordingRunner()
        batches.append(second_batch(PROBLEMS[name], runner))
        task_counts.append(len(runner.stages["evolve"]))
    assert 1 == task_counts[0] < task_counts[1] < task_counts[2]
    assert batches[0] == batches[1] == batches[2]


@pytest.mark.slow
@pytest.mark.parametrize("name", PROBLEMS)
def test_a_small_generation_is_one_task_that_finds_the_same_batch(name, request):
    whole, apart = RecordingRunner(), RecordingRunner()
    batch = second_batch(PROBLEMS[name], whole)
    request.getfixturevalue("fanning_out")
    assert second_batch(PROBLEMS[name], apart) == batch
    assert list(whole.stages) == ["generation"]
    assert set(apart.stages) == {"train", "classify", "allot", "evolve", "select"}


def test_a_stream_is_the_same_whichever_others_run_beside_it():
    together = Streams([(1, 2), (1, 3), (1, 4)], np.array([2, 0, 3]))
    alone = Streams([(1, 4)], np.array([3]))
    assert (together.random((5, 2))[2:] == alone.random((3, 2))).all()
    assert (together.standard_normal(5)[2:] == alone.standard_normal(3)).all()


@pytest.mark.slow
def test_one_polyhedron_fans_out_into_islands():
    runner = RecordingRunner()
    second_batch(spec(batch=12, effort=3), runner)
    tasks = runner.stages["evolve"]
    sizes = np.concatenate([unpack(task.group.offspring_counts) for task in tasks])
    islands = np.concatenate([unpack(task.group.islands) for task in tasks])
    assert len(runner.stages["allot"]) == 3
    assert len(tasks) > 2
    assert {task.label for task in tasks} == {"polyhedron 1"}
    assert islands.tolist() == list(range(len(sizes)))
    assert ((sizes >= MIN_POPULATION) & (sizes <= MAX_POPULATION)).all()


@pytest.mark.slow
def test_a_label_names_the_polyhedra_of_its_task():
    runner = RecordingRunner()
    second_batch(spec(CATALYST, batch=12, effort=2), runner)
    first, *_, last = (task.label for task in runner.stages["evolve"])
    assert first.startswith("polyhedra 1 to ")
    assert last.endswith(" to 75")  # 5 + 10 + 10 sets of components, on 3 supports.


@pytest.mark.slow
def test_several_searches_agree_on_the_shared_values():
    data = spec([number("a"), number("b", shared=True)], batch=6, effort=3)
    with start(data) as campaign:
        batches = drive(campaign, generations=3)
    assert [len({point["b"] for point in batch}) for batch in batches] == [1, 1, 1]
    assert_sound(data, flat(batches))


@functools.cache
def usual_batch():
    return second_batch(spec(CATALYST, batch=8, budget=16))


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"effort": 2},
        {"control": {"enlarge": 5}},
        {"genetic": {"selection": "tournament"}},
        {"genetic": {"pressure": 1}},
        {"genetic": {"recombination": "blend"}},
        {"genetic": {"mutation": 0.01}},
        {"genetic": {"shrink": 0.9}},
        {"genetic": {"inherit": False}},
    ],
    ids=str,
)
def test_a_setting_steers_the_default_search(settings):
    data = spec(CATALYST, batch=8, budget=16, **settings)
    batch = second_batch(data)
    assert batch != usual_batch()
    assert_sound(data, batch)


def test_effort_is_refused_where_it_would_do_nothing():
    with pytest.raises(ValidationError, match="effort is for a search on the models"):
        Problem.model_validate(spec(preset="plain-ga", effort=2))
