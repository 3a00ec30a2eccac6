"""Evohedra finds good recipes when every trial is expensive.

Describe a `Problem`, create a `Campaign` from it, and then `ask` for experiments and `tell` their
results. Every type that a campaign takes or returns can be imported from here.
"""

from evohedra.api.listing import Listing
from evohedra.campaign import Campaign
from evohedra.client import Client
from evohedra.drafts import drafted_keys as _drafted_keys
from evohedra.runners.base import Runner
from evohedra.state.database import Database
from evohedra.tables.source import Source
from evohedra_schemas.artefacts import Artefact
from evohedra_schemas.base import Array, Point
from evohedra_schemas.computed import Derived
from evohedra_schemas.constraints import (
    Constraint,
    CountOf,
    Distinct,
    Forbid,
    Formula,
    Linear,
    Stock,
)
from evohedra_schemas.controls import Control
from evohedra_schemas.descriptors import DescriptorSet, DescriptorTable
from evohedra_schemas.errors import (
    AccessError,
    ConflictError,
    EvaluatorError,
    EvohedraError,
    InfeasibleError,
    InputError,
    NotFoundError,
    StoreError,
    TaskError,
)
from evohedra_schemas.exchange import Change, JobView, OpenJob, Outcome, Receipt, SheetReceipt
from evohedra_schemas.families import (
    EvolvedNet,
    EvolvedRnn,
    Fuzzy,
    GaussianProcess,
    Grnn,
    Mlp,
    MlpGa,
    Polynomial,
    Rbf,
    Svr,
)
from evohedra_schemas.fidelities import Fidelity
from evohedra_schemas.findings import (
    ClusterView,
    Forecast,
    FuzzyRule,
    Outlook,
    Prediction,
    RankedModel,
    RuleBook,
    Screening,
    Tier,
    WhatIf,
    Window,
)
from evohedra_schemas.history import HistoryEntry
from evohedra_schemas.http import Restored, Summary
from evohedra_schemas.mistakes import Mistake
from evohedra_schemas.notifications import Subscription
from evohedra_schemas.objectives import Objective
from evohedra_schemas.people import Group, TokenInfo, User
from evohedra_schemas.pipetting import Dispense, Pipetting, StockSolution, Volumes
from evohedra_schemas.point_lists import PointTable
from evohedra_schemas.problem import Problem
from evohedra_schemas.search import (
    ClusterSettings,
    ControlSettings,
    GeneticSettings,
    ModelSettings,
    Pin,
    Search,
    Trigger,
)
from evohedra_schemas.simulators import SchedulerCommands, Simulator, Slurm
from evohedra_schemas.status import Counts, Result, Revision, Status, StockLeft
from evohedra_schemas.variables import Categorical, Continuous, Discrete, Integer, Mixture, Variable
from evohedra_schemas.worklists import LiquidNeeded, Transfer, Worklist

Problem.drafter = _drafted_keys

__all__ = [
    "AccessError",
    "Array",
    "Artefact",
    "Campaign",
    "Categorical",
    "Change",
    "Client",
    "ClusterSettings",
    "ClusterView",
    "ConflictError",
    "Constraint",
    "Continuous",
    "Control",
    "ControlSettings",
    "CountOf",
    "Counts",
    "Database",
    "Derived",
    "DescriptorSet",
    "DescriptorTable",
    "Discrete",
    "Dispense",
    "Distinct",
    "EvaluatorError",
    "EvohedraError",
    "EvolvedNet",
    "EvolvedRnn",
    "Fidelity",
    "Forbid",
    "Forecast",
    "Formula",
    "Fuzzy",
    "FuzzyRule",
    "GaussianProcess",
    "GeneticSettings",
    "Grnn",
    "Group",
    "HistoryEntry",
    "InfeasibleError",
    "InputError",
    "Integer",
    "JobView",
    "Linear",
    "LiquidNeeded",
    "Listing",
    "Mistake",
    "Mixture",
    "Mlp",
    "MlpGa",
    "ModelSettings",
    "NotFoundError",
    "Objective",
    "OpenJob",
    "Outcome",
    "Outlook",
    "Pin",
    "Pipetting",
    "Point",
    "PointTable",
    "Polynomial",
    "Prediction",
    "Problem",
    "RankedModel",
    "Rbf",
    "Receipt",
    "Restored",
    "Result",
    "Revision",
    "RuleBook",
    "Runner",
    "SchedulerCommands",
    "Screening",
    "Search",
    "SheetReceipt",
    "Simulator",
    "Slurm",
    "Source",
    "Status",
    "Stock",
    "StockLeft",
    "StockSolution",
    "StoreError",
    "Subscription",
    "Summary",
    "Svr",
    "TaskError",
    "Tier",
    "TokenInfo",
    "Transfer",
    "Trigger",
    "User",
    "Variable",
    "Volumes",
    "WhatIf",
    "Window",
    "Worklist",
]
