"""The two sides of a pool: the client that has the jobs, and the backend that runs them."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from evohedra_schemas.exchange import Offer, OpenJob, Outcome
from evohedra_schemas.http import Held, Interface, Renewal
from evohedra_schemas.records import OnExpiry

_SECRETS = {
    "EVOHEDRA_TOKEN",
    "EVOHEDRA_STORE",
    "EVOHEDRA_BROKER",
    "EVOHEDRA_FLOWER_PASSWORD",
    "EVOHEDRA_OIDC_SECRET",
    "FLOWER_BASIC_AUTH",
    # From the farm's .env file, and from its services in docker-compose.yml.
    "EVALUATOR_TOKEN",
    "FLOWER_PASSWORD",
    "MONGO_PASSWORD",
    "REDIS_PASSWORD",
    "MONGO_INITDB_ROOT_PASSWORD",
    "REDISCLI_AUTH",
}
"""Variables that a simulator does not inherit."""


class JobClient(Protocol):
    """Where jobs come from and outcomes go."""

    fidelity: str | None
    """The only one whose jobs it takes, if any."""

    def interface(self) -> Interface: ...
    def lease(
        self, count: int, seconds: float, on_expiry: OnExpiry, request_id: str | None = None
    ) -> Offer: ...
    def renew(self, renewal: Renewal) -> Held | None: ...
    def release(self, lease: str, ids: Sequence[str]) -> None: ...
    def report(self, outcome: Outcome) -> None: ...
    def attach(self, id: str, name: str, path: Path) -> None: ...


@dataclass(frozen=True)
class Evaluation:
    """What a backend made of a job: the evaluator's answer as it gave it, or an error."""

    answer: object = None
    error: str | None = None
    instrument_fault: bool = False
    files: Mapping[str, Path] = field(default_factory=dict)
    keeps_files_if_it_works: bool = True


class Backend(ABC):
    """Runs any number of jobs at once, each for a thread that waits in `evaluate`."""

    idle_seconds = 0.1
    """How often more jobs are asked for while there is room."""

    def __init__(self, client: JobClient, lease_seconds: float) -> None:
        self._client = client
        self._lease_seconds = lease_seconds

    @abstractmethod
    def evaluate(self, job: OpenJob) -> Evaluation | None:
        """None if the job is no longer wanted. Raises if it cannot be started at all."""

    @abstractmethod
    def finish(self, id: str) -> None:
        """The job's outcome is stored, or the job has been given back."""

    @abstractmethod
    def stop(self) -> None: ...

    def resume(self) -> list[Offer]:
        """The jobs that an earlier run has left under way."""
        return []

    def outlives_run(self, id: str) -> bool:
        """Whether the job goes on after this program ends, for the next run to collect."""
        return False

    def lease(self, count: int) -> Offer:
        return self._client.lease(count, self._lease_seconds, "requeue")

    def renew(self, lease: str) -> None:
        self._client.renew(Renewal(lease=lease, seconds=self._lease_seconds))


def inherited_environment() -> dict[str, str]:
    return {key: value for key, value in os.environ.items() if key not in _SECRETS}


def job_environment(job: OpenJob) -> dict[str, str]:
    return {"EVOHEDRA_JOB_ID": job.id, "EVOHEDRA_FIDELITY": job.fidelity or ""}
