"""What a repository keeps in memory stays equal to what a new one reads from the store."""

import pytest

from evohedra import Campaign, Outcome, Problem
from evohedra.engine.reading import read_inputs
from helpers import NO_MODEL, drive, hill, number, spec, start, write_csv


def assert_as_if_new(campaign, location):
    with Campaign.open("test", location) as new:
        assert list(campaign.repository.trials().items()) == list(new.repository.trials().items())
        assert campaign.repository.results() == new.repository.results()
        record = new.repository.campaign()
        for generation in new.repository.generations(record.generation)[-2:]:
            kept, read = (
                read_inputs(one.repository, record, generation) for one in (campaign, new)
            )
            assert sorted(kept.taken) == sorted(read.taken)
            assert kept.observations.results.packed() == read.observations.results.packed()
            assert list(kept.evaluated.id) == list(read.evaluated.id)


@pytest.mark.slow
def test_results_that_come_late_change_or_come_from_elsewhere(location):
    data = spec(trigger={"quorum": 0.5}, **NO_MODEL)
    with start(data, location) as campaign, Campaign.open("test", location) as other:
        late, unmakeable, first, second = campaign.ask()
        campaign.tell([Outcome(id=unmakeable.id, unmakeable=True)])
        campaign.tell({job.id: hill(job.point) for job in (first, second)})
        for _ in range(2):
            campaign.tell({job.id: hill(job.point) for job in campaign.ask() if job.id != late.id})
            assert_as_if_new(campaign, location)

        write_csv("old.csv", [{"a": 0.5, "b": 0.5, "y": -0.05}])
        wider = spec([number("a", 0, 2), number("b")], trigger={"quorum": 0.5}, **NO_MODEL)
        for change in (
            lambda: other.tell({late.id: -0.3}),
            lambda: campaign.tell({first.id: -0.2}, correct=True),
            lambda: other.exclude([second.id], note="spilt"),
            lambda: campaign.import_results("old.csv"),
            lambda: other.update(Problem.model_validate(wider)),
        ):
            change()
            assert_as_if_new(campaign, location)
            drive(campaign, generations=1)
            assert_as_if_new(campaign, location)
