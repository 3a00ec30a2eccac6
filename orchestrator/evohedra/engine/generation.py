"""One generation, top to bottom. Each stage returns what it adds to the generation's record."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from evohedra.engine.emission import emit_jobs
from evohedra.engine.inputs import GenerationInputs
from evohedra.runners.base import Runner, Wanted
from evohedra.state.repository import now
from evohedra_schemas.messages import AllotTask, ClusterTask, EvolveTask, SelectTask
from evohedra_schemas.records import Generation, ModelRecord
from evohedra_worker import pack

Changes = dict[str, Any]


@dataclass(frozen=True)
class Stages:
    """Step 1, freezing the inputs, is done when the record is first written.

    The first stage that needs to know where evaluations fail has that model trained. It is new in
    every generation, also in one that keeps the last models of the objectives.
    """

    inputs: GenerationInputs
    runner: Runner
    wanted: Wanted

    def cluster(self, generation: Generation) -> Changes:
        """Step 2."""
        inputs = self.inputs
        if not inputs.made.any():
            return {"state": "select"}
        if not inputs.method.models.candidates:
            return {"state": "allot"}
        last = inputs.earlier[-1] if inputs.earlier else None
        if (
            last
            and last.models
            and not generation.learned
            and last.problem_version == generation.problem_version
        ):
            return {"state": "allot", "models": last.models}
        task = ClusterTask(**inputs.header, points=pack(inputs.points[inputs.training_rows()]))
        return {"state": "train", "clusters": self.runner.run([task], self.wanted)[0]}

    def train(self, generation: Generation) -> Changes:
        """Step 3: a task for each cluster."""
        inputs, clusters = self.inputs, generation.clusters
        assert clusters
        tasks = [inputs.train_task(index, clusters) for index in range(len(clusters.members))]
        records = [
            ModelRecord(
                campaign=generation.campaign,
                id=f"{generation.id}-{index}",
                generation=generation.generation,
                trained=trained,
            )
            for index, trained in enumerate(self.runner.run(tasks, self.wanted), 1)
        ]
        inputs.repository.insert(records)
        return {"state": "allot", "clusters": None, "models": tuple(r.id for r in records)}

    def allot(self, generation: Generation) -> Changes:
        """Step 4."""
        inputs = self.inputs
        ids, parents = inputs.parents()
        task = AllotTask(
            **inputs.header,
            surrogates=inputs.stored_surrogates(generation.models),
            success=inputs.success_model(self.runner, self.wanted),
            shared=generation.shared,
            parents=parents,
            taken=inputs.taken,
            count=generation.size,
            offspring=inputs.offspring(generation),
        )
        allotment = self.runner.run([task], self.wanted)[0]
        return {
            "state": "evolve",
            "parents": tuple(ids),
            "allotment": allotment,
            "shared": allotment.shared,
        }

    def evolve(self, generation: Generation) -> Changes:
        """Step 5: a task for each parcel of polyhedra."""
        inputs, surrogates = self.inputs, self.inputs.stored_surrogates(generation.models)
        assert generation.allotment
        tasks = [
            EvolveTask(
                **inputs.header,
                index=index,
                surrogates=surrogates,
                success=inputs.success_model(self.runner, self.wanted),
                parcel=parcel,
                taken=inputs.taken,
                progress=inputs.progress(),
                shared=generation.shared,
            )
            for index, parcel in enumerate(generation.allotment.parcels)
        ]
        offspring = tuple(self.runner.run(tasks, self.wanted))
        return {"state": "select", "allotment": None, "offspring": offspring}

    def select(self, generation: Generation) -> Changes:
        """Step 6."""
        inputs = self.inputs
        task = SelectTask(
            **inputs.header,
            surrogates=inputs.stored_surrogates(generation.models),
            success=inputs.success_model(self.runner, self.wanted),
            offspring=generation.offspring,
            shared=generation.shared,
            pending=inputs.pending(),
            crashed_once=inputs.crashed_once(),
            taken=inputs.taken,
            count=generation.size,
        )
        batch = self.runner.run([task], self.wanted)[0]
        return {"state": "emit", "offspring": (), "batch": batch, "selected": now()}

    def emit(self, generation: Generation) -> None:
        """Step 7."""
        emit_jobs(self.inputs, generation)

    def run(self, generation: Generation) -> None:
        """Runs the stage that is due. If another orchestrator recorded it first, theirs stands."""
        stage: Callable[[Generation], Changes | None] = getattr(self, generation.state)
        if changes := stage(generation):
            self.inputs.repository.replace([generation.model_copy(update=changes)])
