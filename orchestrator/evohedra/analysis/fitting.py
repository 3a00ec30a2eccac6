"""Cross-validates model families side by side on a table."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from evohedra.drafts.datasets import Dataset
from evohedra.runners.base import Runner
from evohedra_schemas.errors import InputError
from evohedra_schemas.explain import explain, suggest
from evohedra_schemas.families import FAMILIES, AnyFamily
from evohedra_schemas.findings import Accuracy, Comparison, ModelAccuracy
from evohedra_schemas.messages import FitTask
from evohedra_worker import Floats, encode, pack, space_of, suitable_architectures, unpack

# What is tried of each family unless the user says otherwise.
TRIED: dict[str, list[dict[str, Any]]] = {
    "gp": [{"tune_folds": True}],
    "mlp": [{"layers": [size], "decay": 0.01} for size in (2, 4, 8, 16)],
    "rbf": [{"components": size} for size in (4, 8, 16)],
    "svr": [{"c": c} for c in (1, 10, 100)],
}


def candidates(names: Sequence[str], settings: dict[str, Any]) -> list[AnyFamily]:
    """The architectures to try for the families that the user names, with the user's settings."""
    names = [name.strip().lower() for name in names]
    specs = []
    for name in FAMILIES if "all" in names else names:
        if name not in FAMILIES:
            raise InputError(
                f"There is no model {name!r}.{suggest(name, FAMILIES)} There are: "
                f"{', '.join(FAMILIES)}."
            )
        specs += [{"family": name, **spec, **settings} for spec in TRIED.get(name, [{}])]
    return list(dict.fromkeys(map(_family, specs)))


def _family(spec: dict[str, Any]) -> AnyFamily:
    try:
        return TypeAdapter(AnyFamily).validate_python(spec)
    except ValidationError as error:
        raise InputError(
            f"{spec['family']}: {explain(error, spec, FAMILIES[spec['family']])[0]}"
        ) from None


def compare(
    dataset: Dataset,
    families: Sequence[AnyFamily],
    test: Dataset | None,
    runner: Runner,
    on_progress: Callable[[int, int], None],
) -> Comparison:
    """Ranks the families by cross-validation. A test table is only reported on.

    `on_progress` hears how many models are tested, and of how many.
    """
    space = space_of(dataset.problem)
    points = encode(space, dataset.points)
    values = np.array(dataset.values)
    architectures, notes = suitable_architectures(dataset.problem, families, points, values)
    if not architectures:
        raise InputError("\n".join(["No model fits this table.", *notes]))

    arrays = {
        "points": pack(points),
        "values": pack(values),
        "test_points": pack(encode(space, test.points if test else [])),
    }
    tasks = [
        FitTask(problem=dataset.problem, generation=0, architecture=one, **arrays)
        for one in architectures
    ]
    done = itertools.count(1)
    answers = runner.run(tasks, on_answer=lambda: on_progress(next(done), len(tasks)))
    models = [
        ModelAccuracy(
            model=answer.score.architecture.label(),
            cv=_accuracy(answer.score.mse, values),
            test=_test_accuracy(unpack(answer.tested), test) if test else None,
            description=answer.description,
            drawing=answer.drawing,
        )
        for answer in sorted(answers, key=lambda answer: answer.score.error)
    ]
    return Comparison(
        **dict(models[0]),
        rows=len(values),
        inputs=tuple(space.names),
        models=tuple(models),
        notes=(*dataset.notes, *(test.notes if test else ()), *notes),
    )


def _test_accuracy(predicted: Floats, test: Dataset) -> Accuracy:
    values = np.array(test.values)
    return _accuracy(float(np.mean((predicted - values) ** 2)), values)


def _accuracy(mse: float, values: Floats) -> Accuracy:
    return Accuracy(mse=mse, r2=1 - mse / values.var() if values.var() else None)
