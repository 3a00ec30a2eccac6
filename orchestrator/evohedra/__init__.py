"""Evohedra finds good recipes when every trial is expensive."""

from evohedra.campaign import Campaign
from evohedra.sheets.grid import Source
from evohedra_schemas.errors import (
    ConflictError,
    EvaluatorError,
    EvohedraError,
    InfeasibleError,
    InputError,
    NotFoundError,
    StoreError,
    TaskError,
)
from evohedra_schemas.exchange import Outcome
from evohedra_schemas.problem import Problem

__all__ = [
    "Campaign",
    "ConflictError",
    "EvaluatorError",
    "EvohedraError",
    "InfeasibleError",
    "InputError",
    "NotFoundError",
    "Outcome",
    "Problem",
    "Source",
    "StoreError",
    "TaskError",
]
