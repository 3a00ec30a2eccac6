"""The contract that every store keeps."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from evohedra import Campaign, NotFoundError, Problem, StoreError
from evohedra.state.database import Database
from evohedra.state.repository import now
from evohedra.store import open_store
from evohedra_schemas.records import FORMAT, CampaignRecord, Individual, Job
from helpers import spec, start


def job(id, campaign="c", **fields):
    return Job(campaign=campaign, id=id, individual=id, **{"point": {}} | fields)


def test_the_first_writer_wins(store):
    assert store.insert([job("a", error="first")]) == [job("a", error="first")]
    assert store.insert([job("b"), job("a", error="second"), job("c")]) == [job("b"), job("c")]
    assert store.one(Job, "c", "a").error == "first"
    assert store.insert([]) == store.replace([]) == []


def test_a_large_batch_is_stored_but_for_the_ids_that_are_taken(store):
    jobs = [job(f"{number:03}") for number in range(500)]
    assert store.insert(jobs[:250]) == jobs[:250]
    assert "c" in store.changes(0)
    assert store.insert([*jobs[250:], job("007", error="second")]) == jobs[250:]
    assert store.find(Job, "c") == jobs


def test_a_replacement_needs_the_stored_version(store):
    store.insert([job("a"), job("b")])
    assert store.replace([job("a", state="done")]) == [job("a", state="done", version=1)]
    stale, fresh, absent = job("a", state="failed"), job("b", state="failed"), job("z")
    assert store.replace([stale, fresh, absent]) == [job("b", state="failed", version=1)]
    assert store.tally(Job, "c") == {"done": 1, "failed": 1}
    assert store.tally(Job, "c", "tag") == Counter(job.lease for job in store.find(Job, "c"))


def test_of_writers_with_the_same_change_only_one_wins(store, location):
    store.insert([job(str(i)) for i in range(20)])

    def race(_):
        own = open_store(location)
        try:
            return len(own.replace([job(str(i), state="leased") for i in range(20)])), len(
                own.insert([job("new")])
            )
        finally:
            own.close()

    with ThreadPoolExecutor(6) as pool:
        assert [sum(wins) for wins in zip(*pool.map(race, range(6)), strict=True)] == [20, 1]


def test_records_are_found_in_order_and_by_each_field(store):
    store.insert([
        job("b", generation=10, tag="t"), job("z", generation=2, state="done"),
        job("a", generation=10, state="leased", tag="t"), job("B", generation=10),
    ])  # fmt: skip
    store.insert([job("other", campaign="d")])
    store.insert([Individual(campaign="c", id="a", point={})])

    def ids(**filters):
        return [record.id for record in store.find(Job, "c", **filters)]

    assert ids() == ["z", "B", "a", "b"]
    assert ids(limit=2) == ["z", "B"]
    assert ids(generation=2) == ["z"]
    assert ids(states=["queued", "done"]) == ["z", "B", "b"]
    assert ids(tag="t", states=["queued"]) == ["b"]
    assert store.ids(Job, "c") == ["B", "a", "b", "z"]
    assert list(store.get(Job, "c", ["a", "other", "missing"])) == ["a"]


def test_a_record_comes_back_exactly(store, location):
    point = {
        "a.b": 0.1 + 0.2,
        "$c": 2**63 + 1,
        "'; DROP TABLE records; --": "007",
        "é": None,
        "e": 1e-320,
    }
    problem = Problem.model_validate(spec(seed=2**64 - 1))
    campaign = CampaignRecord(campaign="$c.d", id="$c.d", problems=(problem,), created=now())
    store.insert([job("$a.b", point=point)])
    store.insert([campaign])
    again = open_store(location)
    assert again.one(Job, "c", "$a.b").point == point
    assert again.one(CampaignRecord, "$c.d", "$c.d") == campaign
    assert [one.key for one in again.campaigns()] == ["$c.d"]
    again.close()


@pytest.mark.slow
def test_many_records_are_fetched_at_once(store):
    store.insert([job(str(i)) for i in range(35_000)])
    assert len(store.get(Job, "c", [str(i) for i in range(40_000)])) == 35_000


def test_a_newer_format_is_refused(store):
    with start(store=store) as campaign:
        campaign.repository.amend(lambda record: {"format": FORMAT + 1})
    with pytest.raises(StoreError, match="Upgrade Evohedra"):
        Campaign.open("test", Database(store))


def test_a_wrong_file_is_refused_and_left_alone():
    with pytest.raises(NotFoundError, match="no store"):
        Campaign.open("test", "missing.db")
    assert not Path("missing.db").exists()
    Path("plate.csv").write_text("id,y\n" * 100)
    with pytest.raises(StoreError, match="not a database"):
        Campaign.open("test", "plate.csv")
    assert Path("plate.csv").read_text() == "id,y\n" * 100
