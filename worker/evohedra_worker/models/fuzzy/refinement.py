"""Stages 2 to 4: simplifying a rule base several times, weighting its rules, and tuning them.

Each stage is a GA that minimises the mean squared error of the whole rule base. Simplification is
repeated with sequential niching (Beasley, Bull and Martin, 1993): the cost is raised near earlier
solutions, so that each run finds another.

Shapes are those of `rules`, and a population has p individuals.
"""

import numpy as np

from evohedra_schemas.families import Fuzzy
from evohedra_worker.arrays import Bools, Floats, Rng
from evohedra_worker.genetic.loops import binary_ga, flip_descent, real_ga
from evohedra_worker.models.fuzzy.rules import Examples, RuleBase, corner_bounds, firing, infer

MIN_COVER = 0.1
"""An example whose rules weigh less than this is hardly covered. The value is MOGUL's."""
UNCOVERED_PENALTY = 5
"""Each per cent of such examples raises the cost by this many per cent, so gaps do not pay."""

NICHE_RADIUS = 0.1
"""Solutions that differ in less than this share of the rules count as near each other."""
SIMPLIFY_POPULATION = 60
SIMPLIFY_GENERATIONS = 25
SIMPLIFY_CROSSOVER = 0.6
"""A modest GA will do, since a descent finishes its work."""
FIRST_FILL = 0.8
MAX_FIRST_DENSITY = 0.6
"""The first masks keep about this share of `max_rules`, and at most this share of all the rules.

So most of them are short enough, and they differ from each other.
"""

MAX_WEIGHT = 2
"""Weights start at 1, and can move as far up as down."""
WEIGHTING_GENERATIONS = 30
"""Few, because there is only one gene for each rule."""


def simplify(settings: Fuzzy, rules: RuleBase, examples: Examples, rng: Rng) -> list[RuleBase]:
    """Several short rule bases, each kept away from those before it."""
    strengths = examples.firing(rules)
    radius = max(1.0, NICHE_RADIUS * len(rules))
    solutions: list[Bools] = []

    def cost(masks: Bools) -> Floats:
        kept = masks.sum(1)
        errors = _penalised_mse(examples, strengths, masks.astype(float), rules.triangles)
        costs: Floats = errors * (1 + settings.brevity * kept / len(rules))
        for earlier in solutions:
            distance = (masks != earlier).sum(1)
            costs *= 2 - np.sqrt((distance / radius).clip(max=1))
        # Errors on a scale from 0 to 1 are small, so a whole 1 rules a mask out.
        surplus = (kept - settings.max_rules).clip(min=0)
        return np.asarray(costs + surplus + (kept == 0))

    density = min(MAX_FIRST_DENSITY, FIRST_FILL * settings.max_rules / len(rules))
    for _ in range(settings.solutions):
        start = rng.random((SIMPLIFY_POPULATION, len(rules))) < density
        best = binary_ga(cost, start, SIMPLIFY_GENERATIONS, SIMPLIFY_CROSSOVER, rng)
        solutions.append(flip_descent(cost, best))
    return [rules[mask] for mask in solutions]


def weigh(rules: RuleBase, examples: Examples, rng: Rng) -> tuple[Floats, float]:
    """A weight for each rule (r), and the cost that they reach."""
    strengths = examples.firing(rules)

    def cost(weights: Floats) -> Floats:
        return _penalised_mse(examples, strengths, weights, rules.triangles)

    start = np.ones(len(rules))
    low = np.zeros(len(rules))
    weights = real_ga(cost, start, low, MAX_WEIGHT * start, WEIGHTING_GENERATIONS, rng)
    return weights, float(cost(weights))


def tune(
    settings: Fuzzy, rules: RuleBase, weights: Floats, examples: Examples, rng: Rng
) -> RuleBase:
    """The rules with their corners moved. The genes are the corners of all triangles in use."""
    used = rules.terms >= 0
    start = rules.triangles[used].ravel()
    low, high = (bound[used].ravel() for bound in corner_bounds(rules.triangles))

    def decode(genes: Floats) -> Floats:
        triangles = np.tile(rules.triangles, (len(genes), 1, 1, 1))
        triangles[:, used] = genes.reshape(len(genes), -1, 3)
        return triangles

    def cost(genes: Floats) -> Floats:
        triangles = decode(genes)
        strengths = firing(rules.terms, triangles, examples.x, examples.optional)
        return _penalised_mse(examples, strengths, weights, triangles)

    best = real_ga(cost, start, low, high, settings.tuning_generations, rng)
    return RuleBase(rules.terms, decode(best[None])[0])


def _penalised_mse(
    examples: Examples, strengths: Floats, weights: Floats, triangles: Floats
) -> Floats:
    """The MSE of each rule base (p), raised by the share of examples that it hardly covers."""
    predicted, cover = infer(strengths, weights, triangles, examples.y.mean())
    mse = ((predicted - examples.y) ** 2).mean(-1)
    uncovered_share = (cover < MIN_COVER).mean(-1)
    cost: Floats = mse * (1 + UNCOVERED_PENALTY * uncovered_share)
    return cost
