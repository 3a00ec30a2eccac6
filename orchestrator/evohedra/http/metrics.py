"""What a monitor asks: whether the server is well, and the metrics for Prometheus."""

from collections.abc import Iterator
from typing import get_args

from fastapi import Request, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from evohedra.accounts.callers import Caller
from evohedra.http.site import Route, context_of, site_of
from evohedra.runners.base import Runner
from evohedra.state.database import Database
from evohedra_schemas.errors import StoreError
from evohedra_schemas.records import CampaignState, Job, JobState


def routes() -> Iterator[Route]:
    described = {"tags": ["monitoring"], "response_model": None}
    yield Route("GET", "/healthz", health, None, described=described)
    yield Route(
        "GET", "/metrics", metrics, _monitors, described=described | {"response_class": Response}
    )


def health(request: Request, response: Response) -> dict[str, str]:
    """Whether the store can be reached. It needs no token."""
    try:
        site_of(request).scheduler.database.headings("")
    except StoreError:
        response.status_code = 503
        return {"status": "the store cannot be reached"}
    return {"status": "ok"}


def metrics(request: Request) -> Response:
    """For Prometheus. A group's token gets only those of its own campaigns."""
    context = context_of(request)
    token = context.caller.token
    group = token.owner if token and token.role == "metrics" else None
    registry = CollectorRegistry()
    registry.register(_Campaigns(context.database, group))
    if not group:
        registry.register(_Farm(context.host.runner))
        ProcessCollector(registry=registry)
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


def _monitors(caller: Caller) -> bool:
    return caller.is_admin or bool(caller.token and caller.token.role == "metrics")


class _Campaigns(Collector):
    def __init__(self, database: Database, group: str | None) -> None:
        self._database = database
        self._group = group

    def collect(self) -> Iterator[Metric]:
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
        for campaign in self._database.headings():
            if campaign.state == "archived" or self._group not in (None, campaign.group):
                continue
            name = campaign.full_name
            generation.add_metric([name], campaign.generation)
            tally = self._database.records(campaign.key).tally(Job)
            for state in (one for one in get_args(CampaignState) if one != "archived"):
                states.add_metric([name, state], state == campaign.state)
            for state in get_args(JobState):
                jobs.add_metric([name, state], tally.get(state, 0))
        yield from (states, generation, jobs)


class _Farm(Collector):
    def __init__(self, runner: Runner) -> None:
        self._runner = runner

    def collect(self) -> Iterator[Metric]:
        runner = self._runner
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
        yield from (workers, waiting, seconds)
        yield CounterMetricFamily(
            "evohedra_tasks_republished", "Tasks that went silent or vanished.", runner.republished
        )
