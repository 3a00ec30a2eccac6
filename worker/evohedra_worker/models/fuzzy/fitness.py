"""How good a single rule is, given the examples that earlier rules have not yet covered.

An example matches a rule by the lesser of how it matches the conditions A and the conclusion C. It
is positive if it is uncovered and matches both, and negative if it matches only the conditions.

- frequency: the mean match of the uncovered examples.
- covering: the mean match of the positive examples.
- negatives: 1 if they are few beside the positives, and falling toward 0 with each further one.
- confidence: P(C | A).
- completeness: P(A | C).
- j: P(A) times the relative entropy of P(C | A) from P(C), if the rule makes C more likely. It is
  the J-measure of Smyth and Goodman (1992).
- symmetry: the ratio of the shorter side to the longer in the most lopsided triangle.

Shapes are those of `rules`.
"""

import numpy as np
from scipy.special import rel_entr

from evohedra_schemas.families import Fuzzy
from evohedra_worker.arrays import Bools, Floats
from evohedra_worker.models.fuzzy.rules import ANY, FIRING_THRESHOLD, MIN_SIDE, Examples, RuleBase

TOLERATED_NEGATIVES = 0.1
"""The negative examples for each positive one that cost nothing, as in MOGUL."""
TERM_DISCOUNT = 0.97
"""The factor for each term in a rule, so that of two equally good rules the shorter wins."""
_TINY = 1e-9
"""Keeps divisions and logarithms finite for a rule that matches nothing."""
_MIN_PRIOR = 1e-6
"""Keeps the relative entropy finite for a conclusion that always or never holds."""


def rule_fitness(settings: Fuzzy, rules: RuleBase, examples: Examples, uncovered: Bools) -> Floats:
    """The criteria that the settings weight, as one number for each rule, (r)."""
    by_name = criteria(rules, examples, uncovered)
    values = np.array([by_name[name] for name in settings.fitness])
    weights = np.array(list(settings.fitness.values()))
    if settings.combine == "product":
        combined = np.exp(weights @ np.log(values.clip(_TINY)))
    else:
        combined = weights @ values
    length = (rules.terms != ANY).sum(1)
    covers_something_new = by_name["covering"] > 0
    fitness: Floats = combined * TERM_DISCOUNT**length * covers_something_new
    return fitness


def criteria(rules: RuleBase, examples: Examples, uncovered: Bools) -> dict[str, Floats]:
    """Each criterion (r), by the name that it has in the settings."""
    conditions = examples.firing(rules)
    conclusion = examples.agreement(rules)
    match = np.minimum(conditions, conclusion)
    new_match = match.compress(uncovered, axis=1)
    positive = new_match >= FIRING_THRESHOLD
    negative = (conditions >= FIRING_THRESHOLD) & (conclusion < FIRING_THRESHOLD)
    positives = positive.sum(1)
    excess = negative.sum(1) - TOLERATED_NEGATIVES * positives

    total_match = match.sum(1)
    total_conditions = conditions.sum(1)
    total_conclusion = conclusion.sum(1)
    confidence = total_match / total_conditions.clip(_TINY)
    prior = (total_conclusion / len(uncovered)).clip(_MIN_PRIOR, 1 - _MIN_PRIOR)
    nats = rel_entr(confidence, prior) + rel_entr((1 - confidence).clip(min=0), 1 - prior)
    bits = (nats / np.log(2)).clip(min=0)

    a, b, c = rules.triangles.transpose(2, 0, 1)
    left = np.maximum(b - a, MIN_SIDE)
    right = np.maximum(c - b, MIN_SIDE)
    side_ratios = np.where(rules.terms >= 0, np.maximum(left / right, right / left), 1)
    return {
        "frequency": new_match.mean(1),
        "covering": (new_match * positive).sum(1) / positives.clip(1),
        "negatives": np.where(excess <= 0, 1, 1 / (excess.clip(min=0) + np.e)),
        "confidence": confidence,
        "completeness": total_match / total_conclusion.clip(_TINY),
        "j": total_conditions / len(uncovered) * bits * (confidence > prior),
        "symmetry": 1 / side_ratios.max(1),
    }
