"""One generation, top to bottom. Each stage returns what it adds to the generation's record."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from evohedra.emission import emit_jobs
from evohedra.frozen import Frozen
from evohedra.history import now
from evohedra.runners.base import Runner, Wanted
from evohedra_schemas.messages import AllotTask, ClusterTask, EvolveTask, SelectTask
from evohedra_schemas.records import Generation, ModelRecord
from evohedra_worker.arrays import pack

Changes = dict[str, Any]


@dataclass(frozen=True)
class Stages:
    """Step 1, freezing the inputs, is done when the record is first written.

    The first stage that needs to know where evaluations fail has that model trained. It is new in
    every generation, also in one that keeps the last models of the objectives.
    """

    frozen: Frozen
    runner: Runner
    wanted: Wanted

    def cluster(self, generation: Generation) -> Changes:
        """Step 2."""
        frozen = self.frozen
        if not frozen.made.any():
            return {"state": "select"}
        if not frozen.method.models.candidates:
            return {"state": "allot"}
        last = frozen.earlier[-1] if frozen.earlier else None
        if (
            last
            and last.models
            and not generation.learned
            and last.problem_version == generation.problem_version
        ):
            return {"state": "allot", "models": last.models}
        task = ClusterTask(**frozen.header, points=pack(frozen.points[frozen.training_rows()]))
        return {"state": "train", "clusters": self.runner.run([task], self.wanted)[0]}

    def train(self, generation: Generation) -> Changes:
        """Step 3: a task for each cluster."""
        frozen, clusters = self.frozen, generation.clusters
        assert clusters
        tasks = [frozen.train_task(index, clusters) for index in range(len(clusters.members))]
        records = [
            ModelRecord(
                campaign=generation.campaign,
                id=f"{generation.id}-{index}",
                generation=generation.generation,
                trained=trained,
            )
            for index, trained in enumerate(self.runner.run(tasks, self.wanted), 1)
        ]
        frozen.history.store.insert(records)
        return {"state": "allot", "clusters": None, "models": tuple(r.id for r in records)}

    def allot(self, generation: Generation) -> Changes:
        """Step 4."""
        frozen = self.frozen
        ids, parents = frozen.parents()
        task = AllotTask(
            **frozen.header,
            beliefs=frozen.stored_beliefs(generation.models),
            success=frozen.success_model(self.runner, self.wanted),
            shared=generation.shared,
            parents=parents,
            taken=frozen.taken,
            count=generation.size,
            offspring=frozen.offspring(generation),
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
        frozen, beliefs = self.frozen, self.frozen.stored_beliefs(generation.models)
        assert generation.allotment
        tasks = [
            EvolveTask(
                **frozen.header,
                index=index,
                beliefs=beliefs,
                success=frozen.success_model(self.runner, self.wanted),
                parcel=parcel,
                taken=frozen.taken,
                progress=frozen.progress(),
                shared=generation.shared,
            )
            for index, parcel in enumerate(generation.allotment.parcels)
        ]
        offspring = tuple(self.runner.run(tasks, self.wanted))
        return {"state": "select", "allotment": None, "offspring": offspring}

    def select(self, generation: Generation) -> Changes:
        """Step 6."""
        frozen = self.frozen
        task = SelectTask(
            **frozen.header,
            beliefs=frozen.stored_beliefs(generation.models),
            success=frozen.success_model(self.runner, self.wanted),
            offspring=generation.offspring,
            shared=generation.shared,
            pending=frozen.pending(),
            crashed_once=frozen.crashed_once(),
            taken=frozen.taken,
            count=generation.size,
        )
        batch = self.runner.run([task], self.wanted)[0]
        return {"state": "emit", "offspring": (), "batch": batch, "selected": now()}

    def emit(self, generation: Generation) -> None:
        """Step 7."""
        emit_jobs(self.frozen, generation)

    def run(self, generation: Generation) -> None:
        """Runs the stage that is due. If another orchestrator recorded it first, theirs stands."""
        stage: Callable[[Generation], Changes | None] = getattr(self, generation.state)
        if changes := stage(generation):
            self.frozen.history.store.replace([generation.model_copy(update=changes)])
