"""Evolved networks as a model family. Each fold evolves its own, so cross-validation is honest."""

from dataclasses import asdict

import numpy as np

from evohedra_schemas.families import Evolved, EvolvedRnn
from evohedra_worker.arrays import Bools, Floats, Rng
from evohedra_worker.models.base import Input, State, TrainingSet
from evohedra_worker.models.ensemble import Ensemble
from evohedra_worker.models.evolved.drawing import svg
from evohedra_worker.models.evolved.network import Network, as_sequences
from evohedra_worker.models.evolved.search import search
from evohedra_worker.models.evolved.weights import Trainer


class EvolvedNetwork(Ensemble[Evolved]):
    """The state holds each member's network and weights, under keys such as "0.links".

    A recurrent model also keeps the training inputs, to find a point's neighbours among them.
    """

    @classmethod
    def learn(cls, architecture: Evolved, table: TrainingSet, rows: Bools, rng: Rng) -> State:
        recurrent = isinstance(architecture, EvolvedRnn)
        state: State = {"rows": rows.astype(float)}
        if recurrent:
            state["x"] = table.x
        for member, own_rows in enumerate(rows):
            x = table.x[own_rows]
            sequences = as_sequences(x, x if recurrent else None)
            trainer = Trainer(architecture, sequences, table.y[own_rows], rng)
            best = search(trainer, recurrent, rng)
            for name, array in asdict(best.network).items():
                state[f"{member}.{name}"] = array.astype(float)
            state[f"{member}.weights"] = best.weights
        # The last member is the model of all rows.
        state["evaluations"] = np.array(float(trainer.evaluations))
        state["weights"] = best.weights[None]
        return state

    def outputs(self, x: Floats) -> Floats:
        outputs = []
        for member, own_rows in enumerate(self.state["rows"] > 0):
            training = self.state["x"][own_rows] if "x" in self.state else None
            weights = self.state[f"{member}.weights"]
            output = self.network(member).outputs(weights[None], as_sequences(x, training))
            outputs.append(output[0])
        return np.array(outputs)

    def network(self, member: int) -> Network:
        """The architecture that one member has evolved."""
        return Network(
            activations=self.state[f"{member}.activations"].astype(np.int64),
            links=self.state[f"{member}.links"] > 0,
            loops=self.state[f"{member}.loops"] > 0,
            exits=self.state[f"{member}.exits"] > 0,
        )

    def describe(self, inputs: list[Input], output: Input) -> list[str]:
        network = self._final_network()
        return [
            f"{len(network.exits)} hidden neurons, {network.size} weights, {network.loops.sum()} "
            f"recurrent links, from {self.state['evaluations']:,.0f} fitness evaluations"
        ]

    def drawing(self, inputs: list[Input], output: Input) -> str:
        varies = self.state["span"] > 0
        names = [one.title for one, used in zip(inputs, varies, strict=True) if used]
        return svg(self._final_network(), self.weights, names or ["none"], output.name)

    def _final_network(self) -> Network:
        return self.network(len(self.state["rows"]) - 1)
