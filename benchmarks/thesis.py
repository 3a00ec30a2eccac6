"""The thesis's experiments: its table on valero, its models on a catalyst, and training speed."""

import time
from functools import partial

import common

import numpy as np
from scipy.optimize import least_squares

import ledger
import protocol
import suite
from evohedra import Problem
from evohedra_schemas.messages import Clusters, ClusterTask, Surrogates, Trained, TrainTask
from evohedra_worker.arrays import pack
from evohedra_worker.models import marquardt, mlp
from evohedra_worker.space.layout import space_of
from evohedra_worker.space.points import encode
from evohedra_worker.surrogate.clustered import Surrogate
from evohedra_worker.transport.tasks import execute


def network(layer, **settings):
    return {"family": "mlp", "layers": [layer], "starts": 1, "iterations": 25, **settings}


def individual(layer):
    return {"preset": "individual-control", "models": {"candidates": [network(layer)]}}


# Each: the thesis's mean, and our settings.
ROWS = {
    "plain GA": (882, {"preset": "plain-ga"}),
    "generation, every 4th, 6 neurons": (325, {"preset": "generation-control"}),
    "individual, 6 neurons": (410, {"preset": "individual-control"}),
    "individual, 13 neurons": (441, individual(13)),
    "individual, 1 to 20 by CV": (343, individual([1, 20])),
}


def valero(given):
    case, rows = suite.valero(100, 2000), []
    figure, axes = common.figure(2, 2, figsize=(9, 6), sharex=True, sharey=True)
    quartiles = {}
    for name, (theirs, search) in ROWS.items():
        measure = partial(protocol.run, partial(protocol.Evohedra, **search), case)
        runs = ledger.runs(f"thesis.{name}", range(given.runs), measure, 36_000)
        found = protocol.summary(runs)
        rows.append(
            [
                name,
                theirs,
                f"{found['mean']:.0f} ± {found['error']:.0f}",
                f"{found['median']:.0f}",
                found["misses"],
            ]
        )
        # A run stops at the target, so the curves are cut off there.
        curves = [
            np.minimum((run["curve"] + run["curve"][-1:] * 20)[:12], case.target) for run in runs
        ]
        quartiles[name] = np.quantile(curves, [0.25, 0.5, 0.75], axis=0)
    common.table(["", "thesis", "mean", "median", f"misses of {given.runs}"], rows)

    for axis, name in zip(axes.flat, list(ROWS)[1:], strict=True):
        for label, colour in (("plain GA", "#7b8794"), (name, "#1f5fa8")):
            low, middle, high = quartiles[label]
            axis.fill_between(
                100 * np.arange(1, 13), low, high, color=colour, alpha=0.2, linewidth=0
            )
            axis.plot(100 * np.arange(1, 13), middle, color=colour, label=label)
        axis.legend(loc="lower right", frameon=False)
    figure.supxlabel("real evaluations")
    figure.supylabel("best value, up to the target of 520")
    figure.savefig(common.PICTURES / "thesis.png", dpi=110)


NETWORKS = [network(size, decay=0.1, iterations=40) for size in (1, 2, 3, 5)]
BASES = [{"family": "rbf", "components": size} for size in (1, 2, 4)]
FLAGS = {"columns": ["support", "mix"]}
MODELS = {
    "one network, all inputs": ({"min_size": 10**6}, {"candidates": NETWORKS}),
    "one network, amounts only": (
        {"min_size": 10**6},
        {"candidates": NETWORKS, "discrete_inputs": False},
    ),
    "clusters of 100 by flags and support": (
        FLAGS | {"min_size": 100},
        {"candidates": NETWORKS[:3], "discrete_inputs": False},
    ),
    "clusters of 30 by flags and support": (
        FLAGS | {"min_size": 30},
        {"candidates": NETWORKS[:1], "discrete_inputs": False},
    ),
    "clusters of 100 by support": (
        {"columns": ["support"], "min_size": 100},
        {"candidates": NETWORKS[:3], "discrete_inputs": False},
    ),
    "clusters of 30 by support": (
        {"columns": ["support"], "min_size": 30},
        {"candidates": NETWORKS[:1], "discrete_inputs": False},
    ),
    "RBF, clusters of 100 by support": (
        {"columns": ["support"], "min_size": 100},
        {"candidates": BASES, "discrete_inputs": False},
    ),
    "one Gaussian process": ({"min_size": 10**6}, {"candidates": ["gp"]}),
}


def trained(problem, points, values):
    """The size-weighted cross-validation error, the number of clusters, and the model."""
    header = {"problem": problem, "generation": 1}
    clusters = Clusters.model_validate_json(
        execute(ClusterTask(**header, points=pack(points)).model_dump_json())
    )
    models = []
    for rows in map(list, clusters.members):
        arrays = {
            "points": pack(points[rows]),
            "outcomes": {problem.goals[0].name: pack(values[rows])},
        }
        task = TrainTask(**header, **arrays, members=len(rows), columns=clusters.columns)
        models.append(Trained.model_validate_json(execute(task.model_dump_json())).model)
    error = np.average([model.error for model in models], weights=list(map(len, clusters.members)))
    return (
        error,
        len(models),
        Surrogate(
            problem, Surrogates(models=models, incumbents=pack(points[:1]), worst=pack(values[:1]))
        ),
    )


def clusters(given):
    """Eight generations of a plain GA. Each of the last four is predicted from those before."""
    found, batch = {name: [] for name in MODELS}, 87
    for instance in range(5):
        case, noise = (
            suite.catalyst(instance, batch=batch, budget=8 * batch),
            np.random.default_rng(instance),
        )
        ga, points, values = protocol.Evohedra(case, instance, preset="plain-ga"), [], []
        for _ in range(8):
            points += (new := ga.ask(batch))
            values += list(case.disturb(case.truth(new), noise))
            ga.tell(new, values[-batch:])
        for name, (clustering, models) in MODELS.items():
            search = {
                "preset": "individual-control",
                "clusters": clustering,
                "models": models | {"folds": 10},
            }
            problem = Problem.model_validate(case.problem(instance, **search))
            x, y = encode(space_of(problem), points), np.array(values)
            ahead = [
                np.mean(
                    (
                        trained(problem, x[:end], y[:end])[2]
                        .forecast(x[end : end + batch])
                        .median[:, 0]
                        - y[end : end + batch]
                    )
                    ** 2
                )
                for end in range(4 * batch, 8 * batch, batch)
            ]
            error, count, _ = trained(problem, x, y)
            found[name].append([count, error, *ahead, y.var()])
    rows = [
        [name, *(f"{v:.0f}" for v in np.mean(results, 0)[:-1])] for name, results in found.items()
    ]
    common.table(["model", "clusters", "CV MSE", *(f"generation {n}" for n in range(5, 9))], rows)
    print(f"The results' variance is {np.mean(found[name], 0)[-1]:.0f}, and that of the noise 4.\n")


def speed(given):
    """500 points, 1 to 20 neurons, 5 folds, 60 steps from the same starts."""
    rng = np.random.default_rng(0)
    x = rng.dirichlet(np.ones(5), 500)
    y = suite.valero(100).truth(
        [dict(zip(["x1", "x2", "x3", "x4", "x5"], row, strict=True)) for row in x]
    )
    x, y, rows = (
        2 * x / x.max(0) - 1,
        (y - y.mean()) / y.std(),
        np.arange(500) % 5 != np.arange(5)[:, None],
    )

    def parts(weights, inputs, size):
        first, last = (layer[0] for layer in mlp.layers([5, size, 1], weights[None]))
        hidden = np.tanh(inputs @ first[:-1] + first[-1])
        return hidden @ last[:-1, 0] + last[-1, 0], hidden, last[:-1, 0]

    def jacobian(weights, inputs, targets, size):
        _, hidden, last = parts(weights, inputs, size)
        ones = np.ones((len(inputs), 1))
        first = np.c_[inputs, ones][:, :, None] * ((1 - hidden**2) * last)[:, None]
        return np.c_[first.reshape(len(inputs), -1), hidden, ones]

    def residuals(weights, inputs, targets, size):
        return parts(weights, inputs, size)[0] - targets

    ways = {
        "batched in torch": lambda size, starts: marquardt.train(
            [5, size, 1], starts, x, y, rows, 60, 0
        )[0],
        **{
            f"`least_squares`, {method}": lambda size, starts, method=method: [
                least_squares(
                    residuals,
                    start,
                    jacobian,
                    method=method,
                    max_nfev=61,
                    args=(x[own], y[own], size),
                ).x
                for start, own in zip(starts, rows, strict=True)
            ]
            for method in ("lm", "trf")
        },
    }
    table = []
    for name, way in ways.items():
        started, errors = time.process_time(), []
        for size in range(1, 21):
            fitted = way(size, mlp.initial_weights([5, size, 1], 5, np.random.default_rng(size)))
            errors.append(
                [
                    [np.mean(residuals(w, x[side], y[side], size) ** 2) for side in (own, ~own)]
                    for w, own in zip(fitted, rows, strict=True)
                ]
            )
        by_size = np.mean(errors, 1)
        table.append(
            [
                name,
                f"{time.process_time() - started:.2f}",
                *(f"{v:.4f}" for v in (*np.median(by_size, 0), by_size[:, 1].min())),
            ]
        )
    common.table(["", "seconds", "median training MSE", "median CV MSE", "best CV MSE"], table)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, clusters, valero)}
    given = common.options(__doc__, parts, runs=100)
    for name in given.parts:
        parts[name](given)
