"""Stage 1, iterative rule learning: a GA finds one rule, again and again until all is covered.

An individual is one rule. Its genes are its terms (v), and its shape (3 v): for each corner of each
triangle, where it lies between its bounds, from 0 to 1. A shape of 0.5 is the standard triangle.

Shapes are those of `rules`, and a population has p individuals.
"""

import numpy as np

from evohedra_schemas.families import Fuzzy
from evohedra_worker.arrays import Bools, Floats, Ints, Rng
from evohedra_worker.genetic import selection, variation
from evohedra_worker.genetic.loops import evolution_strategy_step
from evohedra_worker.models.fuzzy.fitness import rule_fitness
from evohedra_worker.models.fuzzy.rules import (
    ABSENT,
    ANY,
    FIRING_THRESHOLD,
    PRESENT,
    Examples,
    RuleBase,
    shaped_triangles,
)

COVERED = 1.5
"""An example is covered once its matches with the rules add up to this, as in MOGUL."""
MIN_CANDIDATES = 20
CANDIDATES_PER_RULE = 2.5
"""For each rule that may be kept. On noisy data every example would else get a rule of its own."""

POPULATION = 72
GENERATIONS = 5
"""The GA is short: it runs once for each rule, and later stages refine its result. With thirty
generations the rules predict no better."""
TERM_MUTATIONS = 0.5
"""The terms of a child that are drawn anew, on average. Each changes the rule's meaning."""
SHAPE_MUTATION_RATE = 0.15
"""The share of corners that move. That only adjusts a rule, so it can be more frequent."""
POLISH_STEPS = 2
POLISH_SIGMA = 0.2
"""The steps of an evolution strategy on the best rule's shape, and the size of the first."""

MAX_FIRST_CONDITIONS = 3
"""A rule that is made from an example starts short, so that it also fires for others."""
FITTED_CRISP_CHANCE = 0.3
RANDOM_CRISP_CHANCE = 0.4
"""How often an optional amount gets "absent" or "present" in place of a triangle."""
ABSENT_PRIORITY = 0.6
"""Makes "absent" a less likely condition: what an example has says more than what it lacks."""
RANDOM_CONDITIONS = 2.5
MAX_CONDITION_CHANCE = 0.7
"""A random rule has about this many conditions, but never all its inputs as a matter of course."""

_SHAPE_LOW = np.zeros(1)
_SHAPE_HIGH = np.ones(1)


def generate(settings: Fuzzy, examples: Examples, rng: Rng) -> RuleBase:
    """Rules that together cover the examples, or as many of them as can be covered."""
    found: list[RuleBase] = []
    cover = np.zeros(len(examples.y))
    while (cover < COVERED).any() and len(found) < max(
        CANDIDATES_PER_RULE * settings.max_rules, MIN_CANDIDATES
    ):
        uncovered = cover < COVERED
        rule = _RuleSearch(settings, examples, uncovered, rng).run()
        conditions = examples.firing(rule)[0]
        match = np.minimum(conditions, examples.agreement(rule)[0])
        if match[uncovered].max() < FIRING_THRESHOLD:
            break
        cover += match
        if conditions.min() < 1:  # One that always fires says nothing.
            found.append(rule)
    return RuleBase.join([RuleBase.empty(examples.x.shape[1] + 1), *found])


class _RuleSearch:
    """The GA for the one rule that best covers what is still uncovered."""

    def __init__(self, settings: Fuzzy, examples: Examples, uncovered: Bools, rng: Rng) -> None:
        self.settings = settings
        self.examples = examples
        self.uncovered = uncovered
        self.rng = rng
        self.inputs = examples.x.shape[1]

    def run(self) -> RuleBase:
        terms, shapes = self._first_population()
        fitness = self._fitness(terms, shapes)
        for generation in range(GENERATIONS):
            terms, shapes = self._breed(terms, shapes, fitness, generation / GENERATIONS)
            fitness = self._fitness(terms, shapes)
        best = fitness.argmax()
        return self._decode(terms[best][None], self._polish(terms[best], shapes[best])[None])

    def _decode(self, terms: Ints, shapes: Floats) -> RuleBase:
        return RuleBase(terms, shaped_triangles(terms, shapes, self.settings.terms))

    def _fitness(self, terms: Ints, shapes: Floats) -> Floats:
        rules = self._decode(terms, shapes)
        return rule_fitness(self.settings, rules, self.examples, self.uncovered)

    def _first_population(self) -> tuple[Ints, Floats]:
        """A third fits examples, a third does so with random shapes, and a third is random."""
        third = POPULATION // 3
        corners = 3 * (self.inputs + 1)
        terms = np.vstack([self._fitting_terms(2 * third), self._random_terms(third)])
        shapes = np.vstack([np.full((third, corners), 0.5), self.rng.random((2 * third, corners))])
        return terms, shapes

    def _breed(
        self, terms: Ints, shapes: Floats, fitness: Floats, progress: float
    ) -> tuple[Ints, Floats]:
        """The next generation, with the elite first."""
        rng = self.rng
        parents = selection.stochastic_universal(fitness, 2 * POPULATION, rng)
        mothers, fathers = parents.reshape(2, -1)

        child_terms = variation.uniform(terms[mothers], terms[fathers], rng)
        mutates = rng.random(child_terms.shape) < TERM_MUTATIONS / (self.inputs + 1)
        child_terms = np.where(mutates, self._random_terms(POPULATION), child_terms)
        # The child of a rule that never fires loses a condition.
        too_narrow = np.flatnonzero(fitness[mothers] == 0)
        has_condition = child_terms[too_narrow, :-1] != ANY
        dropped = (rng.random(has_condition.shape) * has_condition).argmax(1)
        child_terms[too_narrow, dropped] = ANY

        child_shapes = variation.line(shapes[mothers], shapes[fathers], rng, extension=0)
        child_shapes = variation.non_uniform(
            child_shapes, _SHAPE_LOW, _SHAPE_HIGH, progress, rng, SHAPE_MUTATION_RATE
        )

        elite = fitness.argmax()
        child_terms[0] = terms[elite]
        child_shapes[0] = shapes[elite]
        return child_terms, child_shapes

    def _polish(self, terms: Ints, shape: Floats) -> Floats:
        def cost(shapes: Floats) -> Floats:
            return -self._fitness(np.tile(terms, (len(shapes), 1)), shapes)

        sigma = POLISH_SIGMA
        for _ in range(POLISH_STEPS):
            shape, sigma = evolution_strategy_step(
                cost, shape, _SHAPE_LOW, _SHAPE_HIGH, sigma, self.rng
            )
        return shape

    def _fitting_terms(self, count: int) -> Ints:
        """The terms (count, v) that best fit uncovered examples, drawn at random."""
        examples = self.examples
        rng = self.rng
        highest_term = self.settings.terms - 1
        rows = rng.choice(np.flatnonzero(self.uncovered), count)
        x = examples.x[rows]
        prefers_crisp = rng.random((count, 1)) < FITTED_CRISP_CHANCE
        crisp = examples.labels | (examples.optional & prefers_crisp)
        conditions = np.where(crisp, PRESENT, np.rint(x * highest_term))
        absent = (x == 0) & (examples.optional | examples.labels)
        conditions = np.where(absent, ABSENT, conditions)

        priority = rng.random(x.shape) * np.where(absent, ABSENT_PRIORITY, 1)
        rank = (-priority).argsort(1).argsort(1)
        kept = rng.integers(1, MAX_FIRST_CONDITIONS + 1, (count, 1))
        conditions[rank >= kept] = ANY
        conclusions = np.rint(examples.y[rows] * highest_term)
        return np.asarray(np.c_[conditions, conclusions], np.int64)

    def _random_terms(self, count: int) -> Ints:
        rng = self.rng
        size = count, self.inputs
        prefers_crisp = rng.random(size) < RANDOM_CRISP_CHANCE
        crisp = self.examples.labels | (self.examples.optional & prefers_crisp)
        crisp_terms = np.where(rng.integers(2, size=size), PRESENT, ABSENT)
        fuzzy_terms = rng.integers(self.settings.terms, size=size)
        conditions = np.where(crisp, crisp_terms, fuzzy_terms)
        condition_chance = min(MAX_CONDITION_CHANCE, RANDOM_CONDITIONS / self.inputs)
        conditions[rng.random(size) > condition_chance] = ANY
        conclusions = rng.integers(self.settings.terms, size=count)
        return np.column_stack([conditions, conclusions])
