"""What Prometheus scrapes."""

from collections.abc import Iterator
from typing import get_args

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from evohedra.analysis import status
from evohedra.http.scheduler import Scheduler
from evohedra_schemas.records import CampaignState, Job, JobState


class _Campaigns(Collector):
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler

    def collect(self) -> Iterator[Metric]:
        database = self._scheduler.database
        runner = self._scheduler.runner
        states = GaugeMetricFamily(
            "evohedra_campaign_state",
            "1 for the state that it is in.",
            labels=["campaign", "state"],
        )
        generation = GaugeMetricFamily(
            "evohedra_generation", "The last one emitted.", labels=["campaign"]
        )
        jobs = GaugeMetricFamily(
            "evohedra_jobs", "Jobs in each state.", labels=["campaign", "state"]
        )
        for campaign in status.summaries(database):
            generation.add_metric([campaign.name], campaign.generation)
            tally = database.repository(campaign.name).tally(Job)
            for state in get_args(CampaignState):
                states.add_metric([campaign.name, state], state == campaign.state)
            for state in get_args(JobState):
                jobs.add_metric([campaign.name, state], tally.get(state, 0))
        workers = GaugeMetricFamily("evohedra_workers", "Live workers.", labels=["queue"])
        for queue, names in (runner.workers() or {}).items():
            workers.add_metric([queue], len(names))
        waiting = GaugeMetricFamily(
            "evohedra_tasks_waiting", "This server's tasks that await a worker.", labels=["queue"]
        )
        for queue, count in runner.waiting().items():
            waiting.add_metric([queue], count)
        seconds = CounterMetricFamily(
            "evohedra_step_seconds", "Time spent in each step.", labels=["step"]
        )
        for step, spent in list(runner.seconds.items()):
            seconds.add_metric([step], spent)
        yield from (states, generation, jobs, workers, waiting, seconds)
        yield CounterMetricFamily(
            "evohedra_tasks_republished", "Tasks that went silent or vanished.", runner.republished
        )


def registry(scheduler: Scheduler) -> CollectorRegistry:
    metrics = CollectorRegistry()
    metrics.register(_Campaigns(scheduler))
    ProcessCollector(registry=metrics)
    return metrics
