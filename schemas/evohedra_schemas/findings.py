"""What analyses answer: of models, of variables, and of rules."""

import math
import statistics
from typing import Literal

from pydantic import Field

from evohedra_schemas.base import Contract, Point
from evohedra_schemas.descriptors import DescriptorKind

MIN_VALIDATED = 12
"""Fewer results cannot show whether a model predicts."""
LUCKY_R2 = 2
"""On random numbers, R² passes this over the root of their number about once in a hundred times."""
LEAST_R2 = 0.1
WINDOW_PROBABILITY = 0.95


class Prediction(Contract):
    """What a model expects a measurement to show. It is never itself a measurement.

    Example:
        >>> (forecast,) = campaign.predict({"temperature": 80, "solvent": "DMF"})
        >>> prediction = forecast.predicted["yield"]
        >>> prediction.low <= prediction.mean <= prediction.high
        True
    """

    mean: float
    """The value to expect."""
    std: float
    """The standard deviation of a normal distribution whose 95 % interval is as wide as this
    one."""
    low: float
    """The lower end of the 95 % interval."""
    high: float
    """The upper end of the 95 % interval."""
    levels: dict[str, float] = {}
    """For an objective that has levels, the chance of each. The numbers above are places among
    them, from 0."""


class Forecast(Contract):
    """A recipe, with a prediction for each objective.

    Example:
        >>> list(campaign.best_predicted().predicted)
        ['yield']
    """

    point: Point
    """The recipe: a value for each variable and component. Where it has no context, the prediction
    is over all contexts."""
    predicted: dict[str, Prediction]
    """The prediction for each objective, by name."""
    chances: dict[str, float] = {}
    """For each objective with a limit, the probability that a measurement meets it. Only
    `best_predicted` sets it."""
    id: str | None = None
    """The job that has already measured this recipe, if any. Only `best_predicted` sets it."""
    warning: str | None = None
    """A sentence that says so if no recipe is predicted to meet the limits, if an objective has no
    result yet, or if the model predicts no better than the results' mean."""


class WhatIf(Contract):
    """What to expect of one recipe, and how far to trust that.

    Example:
        >>> answer = campaign.what_if({"temperature": 140, "solvent": "DMF"})
        >>> answer.violations
        ('temperature is 140, but must be from 20 to 120.',)
    """

    point: Point
    """The recipe."""
    predicted: dict[str, Prediction]
    """The prediction for each objective, by name."""
    chances: dict[str, float]
    """For each objective with a limit, the probability that a measurement meets it."""
    chance_of_failure: float
    """The probability that evaluating it crashes, or that it cannot be made."""
    nearest: str
    """The id of the most similar result."""
    far_from_data: str | None
    """A sentence that says why, if no result is near enough to vouch for the prediction."""
    breaks: str | None
    """The first rule of the problem that the recipe breaks."""
    violations: tuple[str, ...] = ()
    """A sentence on each rule that it breaks, with its values."""


class Window(Contract):
    """Ranges within which every recipe is likely to meet every limit.

    Example:
        >>> limited = [{"name": "yield", "goal": "maximize", "min": 60}]
        >>> status = campaign.update(campaign.problem.model_dump() | {"objectives": limited})
        >>> list(campaign.window().ranges)
        ['temperature']
    """

    probability: float
    """Everywhere in it, the true values meet all limits with at least this probability."""
    ranges: dict[str, tuple[float, float]]
    """The lowest and the highest value of each variable and component that may vary."""
    fixed: Point
    """The values that must stay as they are, such as labels."""
    balance: tuple[str, ...] = ()
    """The largest component of each mixture, which makes up its total."""
    edges: tuple[Point, ...]
    """Recipes at its least certain edges. To run them confirms it."""


class Surface(Contract):
    """What the models expect over two variables, or three components, with all else held fixed."""

    axes: tuple[str, ...]
    """Two names, or three for a triangle."""
    x: tuple[float | str, ...]
    y: tuple[float | str, ...]
    """The grid. In a triangle, they are the plane's own coordinates, and its side is 1."""
    recipe: Point
    """It gives the values of everything else."""
    medians: dict[str, tuple[tuple[float | None, ...], ...]]
    """For each objective a row for each y, with None where a recipe breaks a rule."""


class Outlook(Contract):
    """What one more batch is likely to gain in one goal, beyond the best recipe so far.

    The gain is in the true value of the best recipe, so a lucky measurement does not count. With
    several goals it is how far the batch moves the Pareto front forward, in this goal's unit.

    Example:
        >>> (outlook,) = campaign.outlook()
        >>> outlook.expected < 1
        True
    """

    objective: str
    """The name of the goal."""
    batch: int
    """The number of experiments that it is for."""
    chance: float
    """The probability of a gain of more than `noticeable`."""
    noticeable: float
    """A twentieth of the standard deviation of the results so far."""
    expected: float
    """The mean gain, in the unit of the goal."""
    at_best: float
    """A gain that only one batch in ten would pass."""
    of_front: bool = False
    """Whether there are several goals, so that the gain is that of the Pareto front."""


class Replay(Contract):
    """How many experiments it takes to find the best of a measured table, in whole batches."""

    aim: str
    recipes: int
    batch: int
    budget: int
    searched: tuple[int | None, ...]
    """For each run of the search. None if its budget was not enough."""
    random: tuple[int, ...]
    actual: int
    """In the order of the table's rows."""
    notes: tuple[str, ...]


class Accuracy(Contract):
    mse: float
    r2: float | None
    """None if the target does not vary."""


class ModelAccuracy(Contract):
    model: str
    cv: Accuracy
    test: Accuracy | None
    description: tuple[str, ...]
    drawing: str | None = Field(exclude=True)


class Comparison(ModelAccuracy):
    """The best model by cross-validation, and all that were tried."""

    rows: int
    inputs: tuple[str, ...]
    models: tuple[ModelAccuracy, ...]
    notes: tuple[str, ...]


class RankedModel(Contract):
    """One candidate model, and how well it predicted results that it was not trained on.

    Example:
        >>> [one.model for one in campaign.models()[0].models if one.chosen]
        ['gp']
    """

    model: str
    """Its family and size, as `Campaign.pin` takes them."""
    error: float
    """Its score by the search's criterion. Lower is better."""
    rmse: float
    """Its root mean squared error, in the unit of the objective."""
    chosen: bool
    """Whether the search uses it."""


class ClusterView(Contract):
    """A group of similar recipes, with the models that were tried on one of its objectives.

    Example:
        >>> [(cluster.number, cluster.objective) for cluster in campaign.models()]
        [(1, 'yield')]
    """

    number: int
    """The cluster's number, from 1. Clusters are made anew in each generation."""
    objective: str
    """The objective that the models predict."""
    members: tuple[str, ...]
    """The ids of the results in the cluster."""
    criterion: str
    """The measure by which the models are ranked."""
    models: tuple[RankedModel, ...]
    """The ten best models."""
    notes: tuple[str, ...]
    """Remarks, such as why a candidate was left out."""


class Tier(Contract):
    """Variables that matter about equally much.

    Example:
        >>> tiers = [tier.variables for tier in campaign.screen().tiers]
    """

    penalty: float
    """The highest penalty at which screening still keeps them."""
    variables: tuple[str, ...]
    """Their names."""


class Screening(Contract):
    """Which variables matter for an objective.

    Example:
        >>> important = campaign.screen().selected
    """

    target: str
    """The objective that was screened."""
    selected: tuple[str, ...]
    """The variables that matter. It is empty if nothing stands out."""
    tiers: tuple[Tier, ...]
    """The variables in groups, the most important first."""
    error: float
    """The root mean squared error of predicting each result from the others by the selected
    variables, as a share of the results' range."""
    baseline: float
    """The same error with no variable at all."""
    rows: int
    """How many results were used."""
    notes: tuple[str, ...] = ()
    """Remarks, such as which rows were left out."""


class FuzzyRule(Contract):
    """One rule of the form IF ... THEN ..., with counts that you can check in a spreadsheet.

    Example:
        >>> print(campaign.rules().rules[0])
        IF ... THEN yield is ...
    """

    text: str
    """The rule in words."""
    coverage: float
    """`covered` as a share of `rows`."""
    confidence: float
    """`confirmed` as a share of `covered`."""
    weight: float
    """How much it counts beside the other rules."""
    rows: int = 0
    """How many results there are in all."""
    covered: int = 0
    """How many results lie within all the ranges after IF."""
    confirmed: int = 0
    """How many of those also lie within the range after THEN."""

    def __str__(self) -> str:
        return (
            f"{self.text}  [coverage {self.covered:,} of {self.rows:,}, "
            f"confidence {self.confirmed:,} of {self.covered:,}, weight {self.weight:.2f}]"
        )


class RuleBook(Contract):
    """Rules that describe how an objective depends on the variables.

    Example:
        >>> campaign.rules().target
        'yield'
    """

    target: str
    """The objective that the rules describe."""
    rules: tuple[FuzzyRule, ...]
    """The rules that say something: each mostly holds, and more often than it would by chance."""
    rows: int
    """How many results they were checked against."""
    uncovered: int
    """How many of those results no rule covers."""
    r2: float | None
    """The share of those results' variance that the tuned rules explain. None if the results do not
    vary."""
    answers: tuple[float | None, ...]
    """The value that the rules give for each point that you asked about, or None where no rule
    covers it."""
    notes: tuple[str, ...] = ()
    """Remarks, such as that the rules were learned from a sample."""


class Effect(Contract):
    change: str
    size: float
    margin: float | None
    """Half of a 95 % interval; None for an effect that a model gives."""
    counts: tuple[int, ...]
    variable: str = ""
    """The variable or component that changes."""

    @property
    def is_clear(self) -> bool:
        """Whether it is a difference in the results that is too large to be chance."""
        return self.margin is not None and abs(self.size) > self.margin


class DescriptorTrust(Contract):
    variable: str
    kind: DescriptorKind
    log_bayes_factor: float
    """How much better the results are explained with this set of descriptors than without."""


class SourceTrust(Contract):
    kind: Literal["campaign", "fidelity"]
    name: str
    results: int
    weight: float
    """How far the model expects the objective to move, in standard deviations, where the source
    moves by one of its own. Several sources share the weight of what they agree on."""
    chance_of_agreement: float
    """The probability that its weight is clearly above 0. For one of several earlier campaigns, it
    is that of its correlation with the results."""
    chance_of_opposition: float
    """The same for below 0."""


class Validation(Contract):
    """Results, each with what a model predicted that had not learned from it."""

    measured: tuple[float, ...] = ()
    predicted: tuple[float, ...] = ()

    @property
    def r2(self) -> float | None:
        """The share of the results' variance that was predicted. None if they do not vary."""
        variance = statistics.pvariance(self.measured) if self.measured else 0
        errors = [(a - b) ** 2 for a, b in zip(self.measured, self.predicted, strict=True)]
        return 1 - statistics.fmean(errors) / variance if variance else None

    @property
    def correlation(self) -> float:
        return math.sqrt(max(self.r2 or 0, 0))

    @property
    def has_skill(self) -> bool:
        """Whether the predictions are better than the results' mean, beyond what luck gives."""
        r2 = self.r2 or 0
        return r2 > LEAST_R2 and r2 * math.sqrt(len(self.measured)) > LUCKY_R2

    @property
    def shows_no_skill(self) -> bool:
        """Whether there are enough results to tell, and the predictions are no better."""
        return len(self.measured) >= MIN_VALIDATED and (self.r2 or 0) <= LEAST_R2


class Explanation(Contract):
    objective: str
    validation: Validation = Validation()
    descriptors: tuple[DescriptorTrust, ...] = ()
    sources: tuple[SourceTrust, ...] = ()
    margin: float | None = None
    """Half of a 95 % interval for one measurement near the best, by the model's noise."""
    expected_gain: float | None = None
    """Only in old records."""
    r2: float | None
    """Of the models, by cross-validation."""
    effects: tuple[Effect, ...]
    screening: Screening | None
    rules: RuleBook | None

    @property
    def passed_over(self) -> list[str]:
        """The variables with a clear effect on the results that screening did not keep."""
        kept = self.screening.selected if self.screening else ()
        clear = (effect.variable for effect in self.effects if effect.is_clear)
        return [name for name in dict.fromkeys(clear) if name not in kept]
