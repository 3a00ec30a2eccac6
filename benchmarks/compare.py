"""Evohedra beside its peers: evaluations to the target, as a table and as plots in results/.

Peers that are not installed are left out, unless their runs are already in results/.
"""

import importlib.util
from functools import partial

import common

import numpy as np

import ledger
import peers
import protocol
import suite

# Each: the package that it needs, how to make it, and its colour.
OPTIMISERS = {
    "evohedra": ("evohedra", protocol.Evohedra, "#1f5fa8"),
    "random": ("optuna", partial(peers.Optuna, "random"), "#9aa5b1"),
    "optuna-tpe": ("optuna", partial(peers.Optuna, "tpe"), "#2e8b57"),
    "optuna-gp": ("optuna", partial(peers.Optuna, "gp"), "#d9731a"),
    "baybe": ("baybe", peers.Baybe, "#8e44ad"),
    "bofire": ("bofire", peers.Bofire, "#c0392b"),
}


def measure(given, case, optimiser):
    package, make, _ = OPTIMISERS[optimiser]
    ours = optimiser == "evohedra"
    wanted = optimiser in given.optimisers.split(",") and importlib.util.find_spec(package)
    seeds = range(given.first_seed, given.first_seed + (given.runs if ours else given.peer_runs))
    cap = (36_000 if ours else given.cap) if wanted else 0
    return ledger.runs(
        f"{case}.{optimiser}",
        seeds,
        lambda seed: protocol.run(make, suite.CASES[case](given.data, seed), seed),
        cap,
    )


def cell(runs):
    if not runs:
        return ""
    found = protocol.summary(runs)
    error = "" if np.isnan(found["error"]) else f" ± {found['error']:.0f}"
    return f"{found['mean']:.0f}{error} ({found['misses']}/{found['runs']})"


def plot(name, cases, runs, given):
    figure, axes = common.figure(2, len(cases) // 2, figsize=(11, 5.6), sharey=True)
    handles = {}
    for axis, case_name in zip(axes.flat, cases, strict=True):
        case = suite.CASES[case_name](given.data, 0)
        spent = np.arange(0, case.budget + 1, case.batch)
        for optimiser, (_, _, colour) in OPTIMISERS.items():
            if (
                len(counts := np.array([run["evaluations"] for run in runs[case_name, optimiser]]))
                >= 2
            ):
                shares = (counts[:, None] <= spent).mean(0)
                (handles[optimiser],) = axis.step(
                    spent,
                    shares,
                    where="post",
                    color=colour,
                    linewidth=2.5 if optimiser == "evohedra" else 1.2,
                )
        axis.set_title(case_name)
    figure.legend(
        handles.values(), handles, loc="outside upper center", ncols=len(handles), frameon=False
    )
    figure.supxlabel("real evaluations")
    figure.supylabel("share of runs that have reached the target")
    figure.savefig(ledger.FOLDER / f"{name}.png", dpi=110)


def main():
    given = common.options(
        __doc__,
        suite.CASES,
        data=None,
        runs=100,
        peer_runs=20,
        first_seed=0,
        cap=6000.0,
        optimisers=",".join(OPTIMISERS),
    )
    runs = {
        (case, optimiser): measure(given, case, optimiser)
        for case in given.parts
        for optimiser in OPTIMISERS
    }
    for name, group in (("published", suite.PUBLISHED), ("families", suite.FAMILIES)):
        cases = [case for case in group if case in given.parts]
        shown = [one for one in OPTIMISERS if any(runs[case, one] for case in cases)]
        for describe in (
            cell,
            lambda runs: f"{protocol.summary(runs)['seconds']:.2f}" if runs else "",
        ):
            common.table(
                ["problem", *shown],
                [[case, *(describe(runs[case, one]) for one in shown)] for case in cases],
            )
        if len(cases) == len(group):
            plot(name, cases, runs, given)


if __name__ == "__main__":
    main()
