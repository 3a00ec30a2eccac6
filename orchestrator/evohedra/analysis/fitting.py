"""Cross-validates model families side by side on a table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from evohedra.runners.base import Runner
from evohedra.sheets.datasets import Dataset
from evohedra_schemas.errors import InputError
from evohedra_schemas.explain import explain, suggest
from evohedra_schemas.families import FAMILIES, AnyFamily
from evohedra_schemas.findings import Accuracy, Comparison, ModelAccuracy
from evohedra_schemas.messages import FitTask
from evohedra_worker import Floats, affordable, encode, pack, space_of, training_set, unpack

# What is tried of each family unless the user says otherwise.
TRIED: dict[str, list[dict[str, Any]]] = {
    "gp": [{"tune_folds": True}],
    "mlp": [{"layers": [size], "decay": 0.01} for size in (2, 4, 8, 16)],
    "rbf": [{"components": size} for size in (4, 8, 16)],
    "svr": [{"c": c} for c in (1, 10, 100)],
}


def candidates(names: Sequence[str], settings: dict[str, Any]) -> list[AnyFamily]:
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
        raise InputError(f"{spec['family']}: {explain(error, spec)[0]}") from None


def compare(
    dataset: Dataset, families: Sequence[AnyFamily], test: Dataset | None, runner: Runner
) -> Comparison:
    space, values = space_of(dataset.problem), np.array(dataset.values)
    points, test_points = encode(space, dataset.points), encode(space, test.points if test else [])
    folds = dataset.problem.search.method.models.folds
    architectures, notes = affordable(
        [f for f in families if len(values) <= f.max_rows],
        training_set(space, points, values),
        folds,
    )
    notes += [
        f"{f.label()} is left out: it takes at most {f.max_rows:,} rows"
        for f in families
        if len(values) > f.max_rows
    ]
    if not architectures:
        raise InputError("\n".join(["No model fits this table.", *notes]))

    arrays = {"points": pack(points), "values": pack(values), "test_points": pack(test_points)}
    tasks = [
        FitTask(problem=dataset.problem, generation=0, architecture=one, **arrays)
        for one in architectures
    ]
    models = []
    for answer in sorted(runner.run(tasks), key=lambda answer: answer.score.error):
        tested = test and _accuracy(
            np.mean((unpack(answer.tested) - test.values) ** 2), np.array(test.values)
        )
        label, cv = answer.score.architecture.label(), _accuracy(answer.score.mse, values)
        models.append(
            ModelAccuracy(
                model=label,
                cv=cv,
                test=tested,
                description=answer.description,
                drawing=answer.drawing,
            )
        )
    return Comparison(
        **dict(models[0]),
        rows=len(values),
        inputs=tuple(space.names),
        models=tuple(models),
        notes=(*dataset.notes, *notes),
    )


def _accuracy(mse: float, values: Floats) -> Accuracy:
    return Accuracy(mse=mse, r2=1 - mse / values.var() if values.var() else None)
