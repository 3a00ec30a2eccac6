"""The lists that the Python API returns, which turn into flat tables."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from evohedra.sheets.rows import distinct_names
from evohedra_schemas.exchange import JobView, OpenJob
from evohedra_schemas.findings import Forecast, Prediction
from evohedra_schemas.history import HistoryEntry
from evohedra_schemas.outcomes import result_cells
from evohedra_schemas.status import Result, Revision

if TYPE_CHECKING:
    from pandas import DataFrame

Item = TypeVar("Item", bound=OpenJob | Forecast | Result | Revision | HistoryEntry | dict[str, Any])

_JOB_FIELDS = ("generation", "state", "holder", "expires", "error", "flag")
_REVISION_FIELDS = ("revision", "state", "unmakeable", "excluded", "confirmed", "note", "received")


class Listing(list[Item]):
    """A plain list of jobs, forecasts, results, changes or rows that can also become a table.

    Example:
        >>> jobs = campaign.ask()
        >>> len(jobs), jobs[0].id
        (8, 'coupling-g4-001')
    """

    def to_frame(self) -> "DataFrame":
        """Makes a table with a row for each item, and one value in each cell.

        Each variable, component and measured objective has a column under its own name. A
        forecast of `yield` has the columns `predicted yield`, `predicted std yield`,
        `predicted low yield` and `predicted high yield`. If one of these names is also yours,
        Evohedra's gets an underscore at its end.

        Returns:
            A pandas DataFrame, with the rows in the order of the list.

        Example:
            >>> list(campaign.ask().to_frame().columns)
            ['id', 'temperature', 'solvent']
        """
        import pandas

        return pandas.DataFrame([_flat(item) for item in self])


def _flat(
    item: OpenJob | Forecast | Result | Revision | HistoryEntry | dict[str, Any],
) -> dict[str, Any]:
    match item:
        case JobView():
            details = {name: getattr(item, name) for name in _JOB_FIELDS}
            return _joined({"id": item.id, **item.inputs, **item.derived}, details)
        case OpenJob():
            return {"id": item.id, **item.inputs, **item.derived}
        case Forecast():
            return _joined(item.point, _intervals("predicted", item.predicted))
        case Result():
            details = {"replicates": item.replicates, "generation": item.generation}
            details |= {f"adjusted {name}": value for name, value in item.adjusted.items()}
            details |= _intervals("estimated", item.estimate)
            told = result_cells({**item.values, **item.grades}, item.bounds, item.std)
            return _joined(_joined({"id": item.id, **item.point, **told}, details), item.meta)
        case Revision():
            details = {name: getattr(item, name) for name in _REVISION_FIELDS}
            told = result_cells({**item.values, **item.grades}, item.bounds, item.std)
            return _joined(_joined({"id": item.trial, **item.point, **told}, details), item.meta)
        case HistoryEntry():
            return item.model_dump()
    return item


def _intervals(prefix: str, predictions: Mapping[str, Prediction]) -> dict[str, float]:
    cells = {}
    for name, prediction in predictions.items():
        cells[f"{prefix} {name}"] = prediction.mean
        cells[f"{prefix} std {name}"] = prediction.std
        cells[f"{prefix} low {name}"] = prediction.low
        cells[f"{prefix} high {name}"] = prediction.high
        cells |= {f"chance of {name} {level}": one for level, one in prediction.levels.items()}
    return cells


def _joined(users: Mapping[str, Any], ours: Mapping[str, Any]) -> dict[str, Any]:
    names = distinct_names(ours, list(users))
    return {**users, **dict(zip(names, ours.values(), strict=True))}
