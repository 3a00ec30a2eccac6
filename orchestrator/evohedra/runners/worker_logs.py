"""Imported by each process of a worker, so that one that is spawned also logs as JSON."""

from celery import signals

from evohedra import logs


@signals.setup_logging.connect
def _configure(**_: object) -> None:
    logs.configure()
