"""Stages 2 to 4: simplifying a rule base several times, weighting its rules, and tuning them."""

import numpy as np

from evohedra_schemas.families import Fuzzy
from evohedra_worker.arrays import Bools, Floats, Rng
from evohedra_worker.genetic.loops import binary_ga, flip_descent, real_ga
from evohedra_worker.models.fuzzy import rules as fuzzy
from evohedra_worker.models.fuzzy.generation import Examples
from evohedra_worker.models.fuzzy.rules import Rules


def errors(examples: Examples, fired: Floats, weights: Floats, triangles: Floats) -> Floats:
    """The MSE, raised by the share of examples that the rules hardly cover."""
    predicted, cover = fuzzy.infer(fired, weights, triangles, examples.y.mean())
    cost: Floats = ((predicted - examples.y) ** 2).mean(-1) * (
        1 + 5 * (cover < fuzzy.MIN_COVER).mean(-1)
    )
    return cost


def simplify(settings: Fuzzy, rules: Rules, examples: Examples, rng: Rng) -> list[Rules]:
    """Several short rule bases, each kept away from those before it."""
    fired, found, radius = examples.degrees(rules)[0], list[Bools](), max(1.0, 0.1 * len(rules))

    def cost(masks: Bools) -> Floats:
        kept = masks.sum(1)
        value: Floats = errors(examples, fired, masks.astype(float), rules.triangles) * (
            1 + settings.brevity * kept / len(rules)
        )
        for earlier in found:
            value *= 2 - np.sqrt(((masks != earlier).sum(1) / radius).clip(max=1))
        return np.asarray(value + (kept - settings.max_rules).clip(min=0) + (kept == 0))

    for _ in range(settings.solutions):
        start = rng.random((60, len(rules))) < min(0.6, 0.8 * settings.max_rules / len(rules))
        found.append(flip_descent(cost, binary_ga(cost, start, 80, 0.6, rng)))
    return [rules[mask] for mask in found]


def weigh(rules: Rules, examples: Examples, rng: Rng) -> tuple[Floats, float]:
    fired, ones = examples.degrees(rules)[0], np.ones(len(rules))

    def cost(weights: Floats) -> Floats:
        return errors(examples, fired, weights, rules.triangles)

    weights = real_ga(cost, ones, 0 * ones, 2 * ones, 30, rng)
    return weights, float(cost(weights))


def tune(settings: Fuzzy, rules: Rules, weights: Floats, examples: Examples, rng: Rng) -> Rules:
    used = rules.terms >= 0
    low, high = (bound[used].ravel() for bound in fuzzy.leeway(rules.triangles))

    def triangles(genes: Floats) -> Floats:
        whole = np.tile(rules.triangles, (len(genes), 1, 1, 1))
        whole[:, used] = genes.reshape(len(genes), -1, 3)
        return whole

    def cost(genes: Floats) -> Floats:
        trial = triangles(genes)
        return errors(
            examples,
            fuzzy.firing(rules.terms, trial, examples.x, examples.optional),
            weights,
            trial,
        )

    best = real_ga(cost, rules.triangles[used].ravel(), low, high, settings.tuning_generations, rng)
    return Rules(rules.terms, triangles(best[None])[0])
