"""Stage 1: an inner GA finds one rule, again and again until every example is covered."""

from dataclasses import dataclass

import numpy as np
from scipy.special import rel_entr

from evohedra_schemas.families import Fuzzy
from evohedra_worker.arrays import Bools, Floats, Ints, Rng
from evohedra_worker.genetic import selection, variation
from evohedra_worker.genetic.loops import strategy_step
from evohedra_worker.models.fuzzy import rules as fuzzy
from evohedra_worker.models.fuzzy.rules import ABSENT, ANY, FIRES, PRESENT, Rules

POPULATION, GENERATIONS, PATIENCE = 48, 30, 8
MAX_RULES = 60


@dataclass(frozen=True)
class Examples:
    x: Floats
    y: Floats
    optional: Bools
    labels: Bools

    def degrees(self, rules: Rules) -> tuple[Floats, Floats]:
        """How well each example matches each rule's conditions, and its conclusion."""
        conditions = fuzzy.firing(rules.terms, rules.triangles, self.x, self.optional)
        return conditions, fuzzy.membership(
            rules.terms[:, -1], rules.triangles[:, -1], self.y, False
        )


def generate(settings: Fuzzy, examples: Examples, rng: Rng) -> Rules:
    found, cover = list[Rules](), np.zeros(len(examples.y))
    while (cover < fuzzy.ENOUGH).any() and len(found) < MAX_RULES:
        uncovered = cover < fuzzy.ENOUGH
        rule = _best_rule(settings, examples, uncovered, rng)
        conditions, conclusion = examples.degrees(rule)
        if (match := np.minimum(conditions, conclusion)[0])[uncovered].max() < FIRES:
            break
        cover += match
        if conditions.min() < 1:  # One that always fires says nothing.
            found.append(rule)
    return Rules.join([_nothing(examples), *found])


def fitness_terms(rules: Rules, examples: Examples, uncovered: Bools) -> dict[str, Floats]:
    conditions, conclusion = examples.degrees(rules)
    match = np.minimum(conditions, conclusion)
    positive = match[:, uncovered] >= FIRES
    positives, negatives = positive.sum(1), ((conditions >= FIRES) & (conclusion < FIRES)).sum(1)
    hits, excess = match.sum(1), negatives - 0.1 * positives
    confidence, prior = hits / conditions.sum(1).clip(1e-9), conclusion.mean(1).clip(1e-6, 1 - 1e-6)
    surprise = (
        rel_entr(confidence, prior) + rel_entr((1 - confidence).clip(min=0), 1 - prior)
    ) / np.log(2)
    halves = np.diff(rules.triangles).clip(1e-6)
    lopsided = np.where(rules.terms >= 0, halves.max(-1) / halves.min(-1), 1)
    return {
        "frequency": match[:, uncovered].mean(1),
        "covering": (match[:, uncovered] * positive).sum(1) / positives.clip(1),
        "negatives": np.where(excess <= 0, 1, 1 / (excess.clip(min=0) + np.e)),
        "confidence": confidence,
        "completeness": hits / conclusion.sum(1).clip(1e-9),
        "j": conditions.mean(1) * surprise.clip(min=0) * (confidence > prior),
        "symmetry": 1 / lopsided.max(1),
    }


def _fitness(settings: Fuzzy, rules: Rules, examples: Examples, uncovered: Bools) -> Floats:
    terms = fitness_terms(rules, examples, uncovered)
    values, weights = (
        np.array([terms[name] for name in settings.fitness]),
        np.array(list(settings.fitness.values())),
    )
    combined = (
        np.exp(weights @ np.log(values.clip(1e-9)))
        if settings.combine == "product"
        else weights @ values
    )
    # Of equal rules the shorter one wins, and a rule that covers nothing new is worth nothing.
    fitness: Floats = combined * 0.97 ** (rules.terms != ANY).sum(1) * (terms["covering"] > 0)
    return fitness


def _best_rule(settings: Fuzzy, examples: Examples, uncovered: Bools, rng: Rng) -> Rules:
    """A genotype is the terms, and for each corner where it lies in its leeway, from 0 to 1."""

    def rules(terms: Ints, places: Floats) -> Rules:
        low, high = fuzzy.leeway(fuzzy.standard(terms, settings.terms))
        return Rules(terms, low + (high - low) * places.reshape(low.shape))

    def rate(terms: Ints, places: Floats) -> Floats:
        return _fitness(settings, rules(terms, places), examples, uncovered)

    third, width = POPULATION // 3, examples.x.shape[1] + 1
    terms = np.vstack(
        [
            _fitting_terms(settings, examples, uncovered, 2 * third, rng),
            _random_terms(settings, examples, third, rng),
        ]
    )
    places = np.vstack([np.full((third, 3 * width), 0.5), rng.random((2 * third, 3 * width))])
    fitness, stalls = rate(terms, places), 0
    for generation in range(GENERATIONS):
        mothers, fathers = selection.stochastic_universal(fitness, 2 * POPULATION, rng).reshape(
            2, -1
        )
        young = variation.uniform(terms[mothers], terms[fathers], rng)
        young = np.where(
            rng.random(young.shape) < 0.5 / width,
            _random_terms(settings, examples, POPULATION, rng),
            young,
        )
        dead = np.flatnonzero(fitness[mothers] == 0)  # A rule that never fires loses a condition.
        young[dead, (rng.random((len(dead), width - 1)) * (young[dead, :-1] != ANY)).argmax(1)] = (
            ANY
        )
        shapes = variation.line(places[mothers], places[fathers], rng, 0)
        shapes = variation.non_uniform(
            shapes, np.zeros(1), np.ones(1), generation / GENERATIONS, rng, 0.15
        )
        young[0], shapes[0] = terms[fitness.argmax()], places[fitness.argmax()]
        terms, places, fitness = young, shapes, rate(young, shapes)
        stalls = 0 if fitness.max() > 1.01 * fitness[0] else stalls + 1
        if stalls >= PATIENCE:
            break

    best, shape, spread = terms[fitness.argmax()], places[fitness.argmax()], 0.2
    for _ in range(4):
        shape, spread = strategy_step(
            lambda trials: -rate(np.tile(best, (len(trials), 1)), trials),
            shape,
            np.zeros(1),
            np.ones(1),
            spread,
            rng,
        )
    return rules(best[None], shape)


def _fitting_terms(
    settings: Fuzzy, examples: Examples, uncovered: Bools, count: int, rng: Rng
) -> Ints:
    """The terms that best fit some uncovered examples."""
    rows = rng.choice(np.flatnonzero(uncovered), count)
    x, crisp = (
        examples.x[rows],
        examples.labels | (examples.optional & (rng.random((count, 1)) < 0.3)),
    )
    terms = np.where(crisp, PRESENT, np.rint(x * (settings.terms - 1)))
    terms = np.where((x == 0) & (examples.optional | examples.labels), ABSENT, terms)
    # What an example has says more than what it lacks.
    luck = rng.random(x.shape) * np.where(terms == ABSENT, 0.6, 1)
    terms[(-luck).argsort(1).argsort(1) >= rng.integers(1, 4, (count, 1))] = ANY
    return np.asarray(
        np.c_[terms, np.rint(examples.y[rows] * (settings.terms - 1))].astype(np.int64)
    )


def _random_terms(settings: Fuzzy, examples: Examples, count: int, rng: Rng) -> Ints:
    shape = count, examples.x.shape[1]
    crisp = examples.labels | (examples.optional & (rng.random(shape) < 0.4))
    terms = np.where(
        crisp, rng.choice([ABSENT, PRESENT], shape), rng.integers(settings.terms, size=shape)
    )
    terms[rng.random(shape) > min(0.7, 2.5 / shape[1])] = ANY
    both: Ints = np.c_[terms, rng.integers(settings.terms, size=count)]
    return both


def _nothing(examples: Examples) -> Rules:
    width = examples.x.shape[1] + 1
    return Rules(np.empty((0, width), np.int64), np.empty((0, width, 3)))
