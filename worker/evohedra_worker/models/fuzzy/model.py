"""The rule system as a model family, and its rules in words."""

import numpy as np

from evohedra_schemas.families import Fuzzy
from evohedra_worker.arrays import Bools, Floats, Rng, descending
from evohedra_worker.models.base import Input, State, TrainingSet
from evohedra_worker.models.ensemble import Ensemble
from evohedra_worker.models.fuzzy import reading, refinement
from evohedra_worker.models.fuzzy import rules as fuzzy
from evohedra_worker.models.fuzzy.generation import Examples, generate
from evohedra_worker.models.fuzzy.rules import ABSENT, ANY, PRESENT, Rules

STAGES = ("generation", "simplification", "weighting", "tuning")
READABLE = STAGES.index("weighting")
"""Tuning gives up the terms' plain meaning, so the rules are read as they were before it."""


class RuleSystem(Ensemble[Fuzzy]):
    """The state holds each member's rules and weights after every stage."""

    @classmethod
    def learn(cls, architecture: Fuzzy, table: TrainingSet, rows: Bools, rng: Rng) -> State:
        x, y = table.x, table.y
        low, span = y.min(), np.ptp(y) or 1.0
        state = {
            "range": np.array([low, span]),
            "defaults": np.array([(y[own].mean() - low) / span for own in rows]),
        }
        for member, own in enumerate(rows):
            examples = Examples(
                (x[own] + 1) / 2, (y[own] - low) / span, table.optional, table.labels
            )
            stages = _stages(architecture, examples, rng)
            for stage, (rules, weights) in enumerate(stages):
                parts = {
                    "terms": rules.terms * 1.0,
                    "triangles": rules.triangles,
                    "weights": weights,
                }
                state |= {f"{member}.{stage}.{name}": array for name, array in parts.items()}
        return state | {
            "optional": table.optional * 1.0,
            "x": x,
            "y": y,
            "rows": rows * 1.0,
            "weights": np.r_[weights, 1.0][None],
        }

    def outputs(self, x: Floats) -> Floats:
        return np.array(
            [self.infer(member, len(STAGES) - 1, x)[0] for member in range(len(self.state["rows"]))]
        )

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        mean, deviation = super().predict(x)
        return mean, np.where(self.covers(x), deviation, np.hypot(deviation, 1))

    def covers(self, x: Floats) -> Bools:
        """Where no rule fires it gives only the mean, as doubtful as the data are spread."""
        return self.infer(len(self.state["rows"]) - 1, len(STAGES) - 1, self.scaled(x))[1] > 1e-9

    def readable_rules(
        self, inputs: list[Input], output: Input, columns: Floats
    ) -> list[reading.ReadableRule]:
        """Each rule in words, the highest outcomes first. `reading` describes the columns."""
        rules, weights = self._base(len(self.state["rows"]) - 1, READABLE)
        # A rule has a term for each input that varies, and then one for the output.
        used = np.r_[np.flatnonzero(self.state["span"] > 0), len(inputs)]
        lows = np.r_[self.state["low"], self.state["range"][0]]
        spans = np.r_[self.state["span"], self.state["range"][1]]
        optional = np.r_[self.state["optional"] > 0, False]
        subjects = [*inputs, output]

        def statement(place: int, term: int, triangle: Floats) -> reading.Statement:
            column = int(used[place])
            if term in (ABSENT, PRESENT):
                return reading.crisp_statement(subjects[column], column, term)
            # An amount that is "low" is still there.
            values = columns[:, column]
            values = values[values > 0 if optional[place] else ~np.isnan(values)]
            ends = lows[column] + spans[column] * reading.firing_range(triangle).clip(0, 1)
            word = reading.WORDS[self.architecture.terms][term]
            return reading.range_statement(subjects[column], column, word, ends, values)

        readable = []
        for row in descending(rules.triangles[:, -1].mean(1)):
            *conditions, conclusion = (
                statement(place, term, rules.triangles[row, place])
                for place, term in enumerate(rules.terms[row].tolist())
                if term != ANY
            )
            readable.append(reading.ReadableRule(conditions, conclusion, float(weights[row])))
        return readable

    def untuned(self, x: Floats) -> Floats:
        """What the rules give as they are printed."""
        return self.infer(len(self.state["rows"]) - 1, READABLE, self.scaled(x))[0]

    def stage_errors(self) -> list[tuple[int, float, float | None]]:
        """After each stage: the number of rules, the training MSE and the held-out MSE."""
        x, y, rows, found = self.state["x"], self.state["y"], self.state["rows"] > 0, []
        for stage in range(len(STAGES)):
            squares = np.array(
                [(self.infer(member, stage, x)[0] - y) ** 2 for member in range(len(rows))]
            )
            held_out = float(squares[~rows].mean()) if (~rows).any() else None
            found.append(
                (len(self._base(len(rows) - 1, stage)[0]), float(squares[-1].mean()), held_out)
            )
        return found

    def describe(self, inputs: list[Input], output: Input) -> list[str]:
        unit = (output.in_units(1) - output.in_units(0)) ** 2
        columns = self._training_columns(inputs, output)
        rules = self.readable_rules(inputs, output, columns)
        lines = [str(rule.counted(columns)) for rule in rules]
        for name, (count, training, held_out) in zip(STAGES, self.stage_errors(), strict=True):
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

    def _base(self, member: int, stage: int) -> tuple[Rules, Floats]:
        terms, triangles, weights = (
            self.state[f"{member}.{stage}.{name}"] for name in ("terms", "triangles", "weights")
        )
        return Rules(terms.astype(np.int64), triangles), weights

    def infer(self, member: int, stage: int, x: Floats) -> tuple[Floats, Floats]:
        rules, weights = self._base(member, stage)
        fired = fuzzy.firing(
            rules.terms, rules.triangles, (x + 1) / 2, self.state["optional"] > 0
        ).astype(float)
        predicted, total = fuzzy.infer(
            fired, weights, rules.triangles, self.state["defaults"][member]
        )
        return self.state["range"][0] + self.state["range"][1] * predicted, total


def _stages(settings: Fuzzy, examples: Examples, rng: Rng) -> list[tuple[Rules, Floats]]:
    generated = generate(settings, examples, rng)
    first = generated, np.ones(len(generated))
    if not len(generated) or not np.ptp(examples.y):
        return [(generated[:0], np.ones(0))] * len(STAGES)
    options = [
        (rules, *refinement.weigh(rules, examples, rng))
        for rules in refinement.simplify(settings, generated, examples, rng)
        if len(rules)
    ]
    rules, weights, _ = min(options, key=lambda option: option[2])
    tuned = refinement.tune(settings, rules, weights, examples, rng)
    return [first, (rules, np.ones(len(rules))), (rules, weights), (tuned, weights)]
