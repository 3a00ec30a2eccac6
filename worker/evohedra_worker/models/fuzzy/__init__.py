"""The family `fuzzy`: a rule base that a person can read, learned by GAs in four stages.

The method follows MOGUL (Cordón, del Jesus, Herrera and Lozano, "MOGUL: a methodology to obtain
genetic fuzzy rule-based systems under the iterative rule learning approach", 1999).

- `rules` holds rules as arrays, and predicts with them.
- `generation` finds rules one at a time, and `fitness` rates a single rule.
- `refinement` simplifies the rule base, weights its rules and tunes their triangles.
- `descent` finishes the tuning by gradients, which is no part of MOGUL.
- `model` presents the result as a model family, and `reading` puts it into words.
"""

from evohedra_worker.models.fuzzy.model import RuleSystem

MODEL = RuleSystem
