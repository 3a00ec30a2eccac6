"""The thesis's experiments: its table on valero, its models on a catalyst, and training speed."""

import itertools
import time
from functools import partial

import common

import numpy as np
from scipy.optimize import least_squares

import ledger
import protocol
import suite
from evohedra import Problem
from evohedra_schemas.messages import ClusterTask, TrainTask
from evohedra_schemas.trained import PackedModels
from evohedra_worker import Observations, Results
from evohedra_worker.arrays import pack
from evohedra_worker.models import marquardt, mlp
from evohedra_worker.space.layout import space_of
from evohedra_worker.space.points import encode
from evohedra_worker.surrogate.surrogate import Surrogate
from evohedra_worker.transport.tasks import execute


def network(layer, **settings):
    return {"family": "mlp", "layers": [layer], "starts": 1, "iterations": 25, **settings}


def individual(model, **shares):
    search = {"preset": "individual-control", "models": {"candidates": [model]}}
    return search | ({"control": shares} if shares else {})


SIX = network(6)
ANY_RBF = {"family": "rbf", "components": [1, 20], "iterations": 10}
# Each: the thesis's mean, where its text gives one, and our settings.
ROWS = {
    "plain GA": (882, {"preset": "plain-ga"}),
    "generation, every 4th, 6 neurons": (325, {"preset": "generation-control"}),
    "individual, 6 neurons": (410, individual(SIX)),
    "individual, 13 neurons": (441, individual(network(13))),
    "individual, 1 to 20 by CV": (343, individual(network([1, 20]))),
    "representatives": ("", individual(SIX, representative=1)),
    "half best, half representatives": ("", individual(SIX, best=1, representative=1)),
    "half best, half random": ("", individual(SIX, best=1, random=1)),
    "RBF by CV": ("", individual(ANY_RBF)),
    "RBF by CV, 25 best, 75 random": ("", individual(ANY_RBF, best=25, random=75)),
}
DRAWN = list(ROWS)[1:5]


def valero(given):
    """Section 6.2 and Table 6.4. As there, a run that chooses its model has ten generations."""
    rows = []
    figure, axes = common.figure(2, 2, figsize=(9, 6), sharex=True, sharey=True)
    quartiles = {}
    for name, (theirs, search) in ROWS.items():
        is_slow = "by CV" in name
        case = suite.valero(100, 1000 if is_slow else 2000)
        measure = partial(protocol.run, partial(protocol.Evohedra, **search), case)
        count = given.slow_runs if is_slow else given.runs if theirs else given.runs // 2
        runs = ledger.runs(f"thesis.{name}", range(count), measure, 36_000)
        hits = [run for run in runs if run["hit"]]
        means = [common.mean_of(some, "evaluations", 0) for some in (hits, runs)]
        median = f"{protocol.summary(runs)['median']:.0f}"
        rows.append([name, theirs, *means, median, f"{len(runs) - len(hits)} of {len(runs)}"])
        # A run stops at the target, so the curves are cut off there.
        curves = [
            np.minimum((run["curve"] + run["curve"][-1:] * 20)[:10], case.target) for run in runs
        ]
        quartiles[name] = np.quantile(curves, [0.25, 0.5, 0.75], axis=0)
    common.table(["", "thesis", "mean of the hits", "mean of all", "median", "misses"], rows)

    for axis, name in zip(axes.flat, DRAWN, strict=True):
        for label, colour in (("plain GA", "#7b8794"), (name, "#1f5fa8")):
            low, middle, high = quartiles[label]
            axis.fill_between(
                100 * np.arange(1, 11), low, high, color=colour, alpha=0.2, linewidth=0
            )
            axis.plot(100 * np.arange(1, 11), middle, color=colour, label=label)
        axis.legend(loc="lower right", frameon=False)
    figure.supxlabel("real evaluations")
    figure.supylabel("best value, up to the target of 520")
    figure.savefig(common.PICTURES / "thesis.png", dpi=110)


NETWORKS = [network(size, ratio=0.9, iterations=40) for size in (1, 2, 3, 5)]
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
    """The size-weighted cross-validation error, each cluster's model, and all as one."""
    header = {"problem": problem, "generation": 1}
    clusters = execute(ClusterTask(**header, points=pack(points)))
    results = Results(points, values[:, None], *np.zeros((2, len(values), 1)))
    models = []
    for rows in map(list, clusters.members):
        task = TrainTask(
            **header, results=results[rows].packed(), members=len(rows), columns=clusters.columns
        )
        models.append(execute(task).model)
    error = np.average([model.error for model in models], weights=list(map(len, clusters.members)))
    observations = Observations(problem, results)
    packed = PackedModels(outcomes=observations.measured, clusters=models)
    packed_surrogate = observations.packed_surrogate(packed)
    return error, models, Surrogate(problem, packed_surrogate)


def bred(case, seed):
    """All the points and results of a plain GA, in their order."""
    ga = protocol.Evohedra(case, seed, preset="plain-ga")
    noise = np.random.default_rng(seed)
    points, values = [], []
    while new := ga.ask(case.batch):
        points += new
        values += list(case.disturb(case.truth(new), noise))
        ga.tell(new, values[-len(new) :])
    return points, values


def sizes(given):
    """Table 6.3: the size that ten-fold cross-validation chooses on more and more of a GA's run."""
    widths = (1, 2, 4, 8, 13, 20)
    families = {
        "network, MSE": [network(size, iterations=60) for size in widths],
        "network, MSEREG 0.5": [network(size, iterations=60, ratio=0.5) for size in widths],
        "RBF": [{"family": "rbf", "components": size} for size in widths],
    }
    case = suite.valero(100, 2000)
    found = {}
    for seed in range(3):
        points, values = bred(case, seed)
        for count, name in itertools.product((100, 500, 2000), families):
            models = {"candidates": families[name], "folds": 10}
            search = {"preset": "individual-control", "models": models}
            problem = Problem.model_validate(case.problem(seed, **search))
            x = encode(space_of(problem), points[:count])
            error, (model,), _ = trained(problem, x, np.array(values[:count]))
            width = int(model.fitted[0].architecture.label().split()[-1])
            found.setdefault((count, name), []).append([width, error])
    rows = [[*key, *(f"{v:.0f}" for v in np.mean(runs, 0))] for key, runs in found.items()]
    common.table(["results", "model", "neurons chosen", "CV MSE"], rows)


def clusters(given):
    """Eight generations of a plain GA. Each of the last four is predicted from those before."""
    found, batch = {name: [] for name in MODELS}, 87
    for instance in range(5):
        case = suite.catalyst(instance, batch=batch, budget=8 * batch)
        points, values = bred(case, instance)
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
            error, fitted, _ = trained(problem, x, y)
            found[name].append([len(fitted), error, *ahead, y.var()])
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
    parts = {part.__name__: part for part in (speed, clusters, sizes, valero)}
    given = common.options(__doc__, parts, runs=100, slow_runs=20)
    for name in given.parts:
        parts[name](given)
