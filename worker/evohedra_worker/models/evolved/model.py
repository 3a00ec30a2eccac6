"""Evolved networks as a model family. Each fold evolves its own, so cross-validation is honest."""

import numpy as np

from evohedra_schemas.families import Evolved, EvolvedRnn
from evohedra_worker.arrays import Bools, Floats, Rng
from evohedra_worker.models.base import Input, State, TrainingSet
from evohedra_worker.models.ensemble import Ensemble
from evohedra_worker.models.evolved.drawing import svg
from evohedra_worker.models.evolved.network import Network, sequences
from evohedra_worker.models.evolved.search import search
from evohedra_worker.models.evolved.weights import Trainer


class EvolvedNetwork(Ensemble[Evolved]):
    @classmethod
    def learn(cls, architecture: Evolved, table: TrainingSet, rows: Bools, rng: Rng) -> State:
        x, y = table.x, table.y
        recurrent = isinstance(architecture, EvolvedRnn)
        state: State = {"rows": rows.astype(float)} | ({"x": x} if recurrent else {})
        for member, own in enumerate(rows):
            trainer = Trainer(
                architecture, sequences(x[own], x[own] if recurrent else None), y[own], rng
            )
            best = search(trainer, recurrent, rng)
            state |= {f"{member}.{name}": array * 1.0 for name, array in vars(best.network).items()}
            state |= {
                f"{member}.weights": best.weights,
                "evaluations": np.array(float(trainer.evaluations)),
            }
        return state | {"weights": best.weights[None]}

    def outputs(self, x: Floats) -> Floats:
        outputs = []
        for member, own in enumerate(self.state["rows"] > 0):
            steps = sequences(x, self.state["x"][own] if "x" in self.state else None)
            outputs.append(
                self.network(member).outputs(self.state[f"{member}.weights"][None], steps)[0]
            )
        return np.array(outputs)

    def network(self, member: int) -> Network:
        activations, *masks = (
            self.state[f"{member}.{name}"] for name in Network.__dataclass_fields__
        )
        links, loops, exits = (mask > 0 for mask in masks)
        return Network(activations.astype(np.int64), links, loops, exits)

    def describe(self, inputs: list[Input], output: Input) -> list[str]:
        network = self.network(len(self.state["rows"]) - 1)
        return [
            f"{len(network.exits)} hidden neurons, {network.size} weights, {network.loops.sum()} "
            f"recurrent links, from {self.state['evaluations']:,.0f} fitness evaluations"
        ]

    def drawing(self, inputs: list[Input], output: Input) -> str:
        names = [
            one.title for one, span in zip(inputs, self.state["span"], strict=True) if span > 0
        ]
        return svg(
            self.network(len(self.state["rows"]) - 1), self.weights, names or ["none"], output.name
        )
