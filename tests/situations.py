"""The contract of a batch, over amounts of data and features. It uses only the public API.

The laboratory is one smooth hill in three variables, with its top in a new place for each seed.
`tests/orchestrator/test_contract.py` checks a sample of the situations, and
`benchmarks/contract.py` all of them.
"""

import tempfile
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas
from scipy.spatial.distance import pdist

from evohedra import Campaign, Outcome

NAMES = ["a", "b", "c"]
BATCH = 12
ROWS = {
    "none": 0,
    "one": 1,
    "two": 2,
    "all equal": 12,
    "all bounds": 12,
    "some missing": 30,
    "30": 30,
    "400": 400,
    "401": 401,
    "5,000": 5000,
}
FEATURES = (
    "limit",
    "goals",
    "match",
    "formula",
    "errors",
    "bounds",
    "source",
    "fidelities",
    "failures",
    "batch rules",
    "pending",
    "contexts",
    "tolerances",
    "humidity",
    "plates",
    "grades",
)
OF_RESULTS = {"errors", "bounds", "humidity", "plates"}
"""These say how to read results, and so need some that differ."""
KNOWLEDGE = OF_RESULTS | {"source", "fidelities", "failures", "pending"}
"""The features that tell the campaign something, so that the batch must change without it."""
AMINES = {"easy": 10, "usual": 0, "hard": -10}
LOOKS = ["clear", "hazy", "solid"]
MATCHED = 60
LEAST_PURITY = 70
STOCK = 9
SETTINGS = 4
NEAR = 0.1
"""A batch is near-copies if half of its pairs are closer than this."""
AT_OPTIMUM = 0.9


@dataclass(frozen=True)
class Situation:
    amount: str
    features: tuple[str, ...]
    seed: int
    withheld: str | None = None
    """A feature whose knowledge is not told."""

    def __str__(self):
        return f"{self.amount} with {' and '.join(self.features) or 'nothing else'}"

    def tells(self, feature):
        return feature in self.features and feature != self.withheld

    def rng(self, purpose):
        return np.random.default_rng([self.seed, int.from_bytes(purpose.encode())])

    @property
    def top(self):
        return self.rng("top").uniform(0.2, 0.8, 3)

    @property
    def controls(self):
        """Jobs in flight are on no plate."""
        return int("plates" in self.features and "pending" not in self.features)

    def height(self, x, shift=0.0):
        return 100 * np.exp(-4 * ((x - self.top - shift) ** 2).sum(-1))

    def purity(self, x):
        """The limit passes just beside the top."""
        return LEAST_PURITY + 60 * (self.top[0] + 0.05 - x[..., 0])

    def hardness(self, x):
        return self.height(x, shift=0.15)

    def look(self, x):
        """The place among the levels. It is solid a little beyond the top."""
        return np.digitize(x[..., 2] - self.top[2], [0, 0.2])

    def fails(self, x):
        return (x[..., 1] > self.top[1] + 0.15) & ("failures" in self.features)

    def worth(self, x):
        """From 0 to about 100, as the problem's objectives rate the true outcomes."""
        worth = self.height(x)
        if "formula" in self.features:
            worth = worth * (1 + 0.2 * self.top[2]) / (1 + 0.2 * x[..., 2])
        if "match" in self.features:
            worth = 100 * (1 - abs(worth - MATCHED) / MATCHED)
        if "goals" in self.features:
            worth = np.maximum(worth, self.hardness(x))
        if "limit" in self.features:
            worth = worth * (self.purity(x) >= LEAST_PURITY)
        if "grades" in self.features:
            worth = worth * (self.look(x) < 2)
        return worth * ~self.fails(x)

    def problem(self):
        has = self.features.__contains__
        goal = {"goal": "match", "value": MATCHED} if has("match") else {"goal": "maximize"}
        objectives = [{"name": "y", **goal}]
        if has("formula"):
            formula = f"y * {1 + 0.2 * self.top[2]} / (1 + 0.2 * c)"
            objectives = [{"name": "y"}, {"name": "value", "formula": formula, **goal}]
        objectives += [{"name": "purity", "min": LEAST_PURITY}] * has("limit")
        objectives += [{"name": "hardness", "goal": "maximize"}] * has("goals")
        objectives += [{"name": "look", "levels": LOOKS, "max": "hazy"}] * has("grades")
        wanders = {"tolerance": 0.03} if has("tolerances") else {}
        variables = [{"name": n, "type": "continuous", "bounds": [0, 1], **wanders} for n in NAMES]
        amine = {"name": "amine", "type": "categorical", "values": [*AMINES], "role": "context"}
        humidity = {"name": "humidity", "type": "continuous", "bounds": [0, 1], "role": "measured"}
        variables += [amine] * has("contexts") + [humidity] * has("humidity")
        standard = dict.fromkeys(NAMES, 0.5) | ({"amine": "usual"} if has("contexts") else {})
        rules = [
            {"type": "distinct", "of": ["c"], "max": SETTINGS},
            {"type": "stock", "formula": "a", "max": STOCK, "per": "batch"},
        ]
        fidelities = [{"name": "coarse", "cost": 0.1}, {"name": "fine", "cost": 1}]
        in_flight = {"trigger": {"in_flight": 2 * BATCH}} if self.tells("pending") else {}
        return {
            "name": "contract",
            "variables": variables,
            "controls": [{"name": "standard", "recipe": standard}] * self.controls,
            "objectives": objectives,
            "constraints": rules * has("batch rules"),
            "fidelities": fidelities * has("fidelities"),
            "search": {"batch": BATCH, "seed": self.seed, **in_flight},
        }

    def measured(self, count, purpose):
        rng = self.rng(purpose)
        x = rng.random((4 * count, 3)).round(4)
        x = x[~self.fails(x)][:count]
        table = pandas.DataFrame(x, columns=NAMES)
        table["y"] = self.height(x) + rng.normal(size=len(x))
        if "limit" in self.features:
            table["purity"] = self.purity(x) + rng.normal(size=len(x))
        if "goals" in self.features:
            table["hardness"] = self.hardness(x) + rng.normal(size=len(x))
        if "grades" in self.features:
            table["look"] = np.array(LOOKS)[self.look(x)]
        if "contexts" in self.features:
            table["amine"] = rng.choice([*AMINES], len(x))
            table["y"] += table["amine"].map(AMINES)
        return table

    def own_results(self):
        count = ROWS[self.amount]
        if self.amount in ("all equal", "all bounds"):  # These recipes lie far from the top.
            table = self.measured(3 * count, "own").nsmallest(count, "y")
        else:
            table = self.measured(count, "own")
        outcomes = [name for name in ("y", "purity", "hardness") if name in table]
        if "humidity" in self.features:
            humidity = self.rng("humidity").random(len(table)).round(2)
            table["y"] += 20 * (0.5 - humidity)
            if self.tells("humidity"):
                table["humidity"] = humidity
        if "plates" in self.features:
            table["day"] = np.arange(len(table)) % 3
            table["y"] += 25 * (table["day"] - 1)
        if "errors" in self.features:
            errors = np.resize([15, 0.5], len(table))
            table["y"] += errors * self.rng("errors").normal(size=len(table))
            if self.tells("errors"):
                table["y sd"] = errors
        if self.amount == "all equal":
            table[outcomes] = 0.0
        if self.amount == "all bounds":
            table[outcomes] = "<5"
        elif "bounds" in self.features:
            bound = "<20" if self.tells("bounds") else 20
            table["y"] = [bound if value < 20 else value for value in table["y"]]
        if self.amount == "some missing":
            # A second outcome is not back at all, and a single one only for every third recipe.
            table[outcomes[1:]] = np.nan
            table = table.iloc[:: 1 if outcomes[1:] else 3]
        return table

    def prepare(self, campaign):
        table = self.own_results()
        if len(table):
            campaign.import_results(table, plate="day" if self.tells("plates") else None)
        if self.tells("source"):
            other = self.measured(40, "source")
            campaign.import_results(other.assign(y=0.3 + other["y"] / 250), source="last year")
        if self.tells("fidelities"):
            coarse = self.measured(20, "coarse")
            campaign.import_results(coarse.assign(y=0.9 * coarse["y"] - 3, fidelity="coarse"))
        if self.tells("failures"):
            failed = pandas.DataFrame(self.failed(), columns=NAMES).assign(y="unmakeable")
            if "contexts" in self.features:
                failed["amine"] = np.resize([*AMINES], len(failed))
            campaign.import_results(failed)

    @contextmanager
    def campaign(self):
        with (
            tempfile.TemporaryDirectory() as folder,
            Campaign.create(self.problem(), Path(folder, "store.db")) as campaign,
        ):
            self.prepare(campaign)
            yield campaign

    def foresees_failure(self):
        """Whether a recipe in the failing region is held likely to fail, and the best is not."""
        failing = self.failed()[np.argmax(self.failed()[:, 1])]
        with self.campaign() as campaign:
            risky, safe = (
                campaign.what_if(dict(zip(NAMES, one.tolist(), strict=True)))
                for one in (failing, self.top)
            )
        return risky.chance_of_failure > 0.5 > safe.chance_of_failure

    def failed(self):
        x = self.rng("failures").random((200, 3)).round(4)
        return x[self.fails(x)][:8]

    def batch(self):
        """The recipes (BATCH, 3), with those of the jobs that were pending, and the fine ones."""
        with self.campaign() as campaign:
            jobs = [job for job in campaign.ask() if not job.control]
            pending = []
            if self.tells("pending"):
                # Half of the jobs are lost, so a batch is chosen beside the others.
                pending, lost = jobs[:BATCH], jobs[BATCH:]
                campaign.tell([Outcome(id=j.id, error="lost", instrument_fault=True) for j in lost])
                jobs = [job for job in campaign.ask() if job.generation > lost[0].generation]
        recipes, waiting = (
            np.reshape([[job.point[name] for name in NAMES] for job in some], (-1, 3))
            for some in (jobs, pending)
        )
        return recipes, waiting, np.array([job.fidelity != "coarse" for job in jobs], bool)


def check(situation):
    """What the batch breaks of the contract, and the share of random batches that it beats."""
    recipes, pending, is_fine = situation.batch()
    if len(recipes) + situation.controls != BATCH:
        return [f"it has {len(recipes)} jobs"], 0.0
    faults = []
    if not ((recipes >= 0) & (recipes <= 1)).all():
        faults.append("it leaves the bounds")
    if "batch rules" in situation.features:
        fine = recipes[is_fine]
        if len(np.unique(fine[:, 2])) > SETTINGS or fine[:, 0].sum() > STOCK + 1e-6:
            faults.append("it breaks a rule about batches")

    random = situation.worth(situation.rng("random").random((1000, BATCH + len(pending), 3)))
    worth = situation.worth(recipes)
    for some in [np.ones(len(recipes), bool)] + [is_fine] * (not is_fine.all()):
        is_clump = some.sum() > BATCH / 3 and np.median(pdist(recipes[some])) < NEAR
        if is_clump and np.median(worth[some]) < AT_OPTIMUM * random.max():
            faults.append("it is near-copies, and not at an optimum")

    for feature in KNOWLEDGE.intersection(situation.features):
        can_tell = feature not in OF_RESULTS or situation.amount[0].isdigit()
        if can_tell and np.array_equal(replace(situation, withheld=feature).batch()[0], recipes):
            # A batch at a well-known optimum is right to ignore failures far from it.
            may_ignore = feature == "failures" and ROWS[situation.amount] >= 400
            if not (may_ignore and situation.foresees_failure()):
                faults.append(f"{feature} had no effect")
    best = max(worth.max(), situation.worth(pending).max(initial=0))
    return faults, float(np.mean(random.max(1) <= best))
