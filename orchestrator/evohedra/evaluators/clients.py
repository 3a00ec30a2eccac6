"""Chooses the job client for a run, on a store or through a server."""

import contextlib
from collections.abc import Iterator

from evohedra.api.calling import Connection
from evohedra.api.local import Local
from evohedra.evaluators.backends import JobClient
from evohedra.evaluators.local_client import LocalClient
from evohedra.evaluators.remote_client import DEFAULT_OUTBOX, RemoteClient


@contextlib.contextmanager
def for_run(
    connection: Connection, key: str, parallel: int, fidelity: str | None
) -> Iterator[JobClient]:
    """Either one raises, and does not wait, if a plate holds the open jobs."""
    if isinstance(connection, Local):
        with contextlib.closing(LocalClient(connection, key, parallel, fidelity)) as client:
            yield client
    else:
        yield RemoteClient(connection, f"@{key}", DEFAULT_OUTBOX, fidelity, waits_for_plates=False)
