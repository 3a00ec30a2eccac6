"""Makes the records that stay in memory share their equal parts, which halves their size."""

from collections.abc import Iterable

from evohedra_schemas.records import (
    EarlierResult,
    Individual,
    Job,
    LogEntry,
    Logged,
    Measurement,
    Record,
)


def compact(records: Iterable[Record]) -> None:
    """In place, for records that nobody else holds yet. Each stays equal to what it was."""
    field_names: set[str] = set()
    log: tuple[LogEntry, ...] = ()
    for record in records:
        # Pydantic gives each record its own set. A record is frozen, and its copy gets a new one.
        if record.model_fields_set == field_names:
            object.__setattr__(record, "__pydantic_fields_set__", field_names)
        else:
            field_names = record.model_fields_set

        if isinstance(record, Logged):  # The rows of one import have the same.
            log = log if record.log == log else record.log
            vars(record)["log"] = log

        if isinstance(record, Measurement | Job | Individual | EarlierResult):
            point = record.point
            for name, value in point.items():
                if not value and type(value) is float:  # Most components of a mixture are absent.
                    point[name] = 0.0
