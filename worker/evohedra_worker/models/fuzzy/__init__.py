"""A genetic fuzzy rule system after MOGUL: generation, simplification, weighting and tuning."""

from evohedra_worker.models.fuzzy.model import RuleSystem

MODEL = RuleSystem
