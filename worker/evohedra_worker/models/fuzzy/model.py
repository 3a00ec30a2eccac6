"""The rule system as a model family, and its rules in words.

An ensemble's inputs run from -1 to 1 and its outputs are standardised. Rules work from 0 to 1 on
both, so this module converts between the two.
"""

from typing import NamedTuple

import numpy as np

from evohedra_schemas.families import Fuzzy
from evohedra_worker.arrays import Bools, Floats, Rng, descending
from evohedra_worker.models.base import Input, State, TrainingSet
from evohedra_worker.models.ensemble import Ensemble
from evohedra_worker.models.fuzzy import reading, refinement
from evohedra_worker.models.fuzzy.descent import descend
from evohedra_worker.models.fuzzy.generation import generate
from evohedra_worker.models.fuzzy.rules import (
    ABSENT,
    ANY,
    MIN_TOTAL_WEIGHT,
    PRESENT,
    Examples,
    RuleBase,
    firing,
    infer,
)

STAGES = ("generation", "simplification", "weighting", "tuning")
TUNED = STAGES.index("tuning")


class StageError(NamedTuple):
    """How well the rules do after one stage, on the standardised scale."""

    rules: int
    training_mse: float
    held_out_mse: float | None
    """None if the model was not cross-validated."""


class RuleSystem(Ensemble[Fuzzy]):
    """The state holds each member's rules after every stage, under keys such as "0.3.terms".

    "range" has the least output and the outputs' span, and "defaults" each member's mean output.
    """

    @classmethod
    def learn(cls, architecture: Fuzzy, table: TrainingSet, rows: Bools, rng: Rng) -> State:
        low = table.y.min()
        span = np.ptp(table.y) or 1.0
        state = {
            "range": np.array([low, span]),
            "defaults": np.array([(table.y[own_rows].mean() - low) / span for own_rows in rows]),
            "optional": table.optional.astype(float),
            "x": table.x,
            "y": table.y,
            "rows": rows.astype(float),
        }
        for member, own_rows in enumerate(rows):
            x = (table.x[own_rows] + 1) / 2
            y = (table.y[own_rows] - low) / span
            examples = Examples(x, y, table.optional, table.labels)
            for stage, (rules, weights) in enumerate(_run_stages(architecture, examples, rng)):
                state[f"{member}.{stage}.terms"] = rules.terms.astype(float)
                state[f"{member}.{stage}.triangles"] = rules.triangles
                state[f"{member}.{stage}.weights"] = weights
        # Those of the last member, and a 1 for the default, so that they are never empty.
        state["weights"] = np.r_[weights, 1.0][None]
        return state

    def outputs(self, x: Floats) -> Floats:
        return self._outputs_after(TUNED, x)

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        """Where no rule fires it gives only the mean, as uncertain as the data are spread."""
        mean, std = super().predict(x)
        return mean, np.where(self.covers(x), std, np.hypot(std, 1))

    def covers(self, x: Floats) -> Bools:
        """Whether some tuned rule fires at each point."""
        _, total_weight = self.infer(self._final_member, TUNED, self.scaled(x))
        return total_weight > MIN_TOTAL_WEIGHT

    def readable_rules(
        self, inputs: list[Input], output: Input, columns: Floats
    ) -> list[reading.ReadableRule]:
        """The rules that say something of the `columns` (see `reading`), highest outcomes first."""
        rules, weights = self._rules(self._final_member, TUNED)
        # A rule has a term for each input that varies, and then one for the output.
        used = np.r_[np.flatnonzero(self.state["span"] > 0), len(inputs)]
        lows = np.r_[self.state["low"], self.state["range"][0]]
        spans = np.r_[self.state["span"], self.state["range"][1]]
        optional = np.r_[self.state["optional"] > 0, False]
        subjects = [*inputs, output]

        def statement(position: int, term: int, triangle: Floats) -> reading.Statement:
            column = int(used[position])
            if term in (ABSENT, PRESENT):
                return reading.crisp_statement(subjects[column], column, term)
            # An amount that is "low" is still there.
            values = columns[:, column]
            values = values[values > 0 if optional[position] else ~np.isnan(values)]
            ends = lows[column] + spans[column] * reading.shown_range(triangle).clip(0, 1)
            # Tuning may have moved it, so it is named after where its peak is now.
            words = reading.WORDS[self.architecture.terms]
            word = words[round(triangle[1].clip(0, 1) * (len(words) - 1))]
            return reading.range_statement(subjects[column], column, word, ends, values)

        readable = []
        for row in descending(rules.triangles[:, -1].mean(1)):
            *conditions, conclusion = (
                statement(position, term, rules.triangles[row, position])
                for position, term in enumerate(rules.terms[row].tolist())
                if term != ANY
            )
            readable.append(reading.ReadableRule(conditions, conclusion, float(weights[row])))
        return [rule for rule in readable if rule.is_informative(columns)]

    def stage_errors(self) -> list[StageError]:
        """The size and the errors of the rule base after each of the `STAGES`."""
        held_out = self.state["rows"] == 0
        errors = []
        for stage in range(len(STAGES)):
            squares = (self._outputs_after(stage, self.state["x"]) - self.state["y"]) ** 2
            held_out_mse = float(squares[held_out].mean()) if held_out.any() else None
            rules, _ = self._rules(self._final_member, stage)
            errors.append(StageError(len(rules), float(squares[-1].mean()), held_out_mse))
        return errors

    def describe(self, inputs: list[Input], output: Input) -> list[str]:
        unit = (output.in_units(1) - output.in_units(0)) ** 2
        columns = self._training_columns(inputs, output)
        rules = self.readable_rules(inputs, output, columns)
        lines = [str(rule.counted(columns)) for rule in rules]
        errors = self.stage_errors()
        if left_out := errors[TUNED].rules - len(rules):
            lines.append(f"Rules that help to predict, but say too little to be shown: {left_out}")
        for name, (count, training, held_out) in zip(STAGES, errors, strict=True):
            checked = "" if held_out is None else f", CV MSE {unit * held_out:.6g}"
            lines.append(
                f"After {name}: {count} rules, training MSE {unit * training:.6g}{checked}"
            )
        return lines

    def _training_columns(self, inputs: list[Input], output: Input) -> Floats:
        """The rows that it learned from, back in the user's units."""
        varies = self.state["span"] > 0
        x = np.tile(self.state["low"], (len(self.state["y"]), 1))
        x[:, varies] += self.state["span"][varies] * (self.state["x"] + 1) / 2
        pairs = zip([*inputs, output], [*x.T, self.state["y"]], strict=True)
        return np.column_stack([reading.user_column(*pair) for pair in pairs])

    @property
    def _final_member(self) -> int:
        """The member that learned from all rows."""
        return len(self.state["rows"]) - 1

    def _rules(self, member: int, stage: int) -> tuple[RuleBase, Floats]:
        terms = self.state[f"{member}.{stage}.terms"].astype(np.int64)
        triangles = self.state[f"{member}.{stage}.triangles"]
        return RuleBase(terms, triangles), self.state[f"{member}.{stage}.weights"]

    def _outputs_after(self, stage: int, x: Floats) -> Floats:
        members = range(len(self.state["rows"]))
        return np.array([self.infer(member, stage, x)[0] for member in members])

    def infer(self, member: int, stage: int, x: Floats) -> tuple[Floats, Floats]:
        """One member's predictions after a stage, and the weight of the rules behind each."""
        rules, weights = self._rules(member, stage)
        optional = self.state["optional"] > 0
        strengths = firing(rules.terms, rules.triangles, (x + 1) / 2, optional).astype(float)
        default = self.state["defaults"][member]
        predicted, total_weight = infer(strengths, weights, rules.triangles, default)
        low, span = self.state["range"]
        return low + span * predicted, total_weight


def _run_stages(settings: Fuzzy, examples: Examples, rng: Rng) -> list[tuple[RuleBase, Floats]]:
    """The rules and their weights after each of the `STAGES`."""
    generated = generate(settings, examples, rng)
    if not len(generated) or not np.ptp(examples.y):
        return [(generated[:0], np.ones(0))] * len(STAGES)

    candidates = []
    for rules in refinement.simplify(settings, generated, examples, rng):
        if len(rules):
            weights, cost = refinement.weigh(rules, examples, rng)
            candidates.append((cost, rules, weights))
    _, simplified, weights = min(candidates, key=lambda candidate: candidate[0])
    tuned = refinement.tune(settings, simplified, weights, examples, rng), weights
    if settings.polish:
        tuned = descend(simplified, *tuned, examples)
    return [
        (generated, np.ones(len(generated))),
        (simplified, np.ones(len(simplified))),
        (simplified, weights),
        tuned,
    ]
