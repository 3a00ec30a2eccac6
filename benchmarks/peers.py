"""The peers, each with its default settings and the best description of a space that it takes."""

import itertools
import logging
import warnings

import numpy as np

from catalysts import legal

LEAST = {"gp": 0.01}
"""Optuna's FAQ draws from 0 to 1. Its GP likes to try the bound, and near 0 would get mostly pure
components and do worse."""


def valid(mixture, weights):
    """The nearest allowed recipe to a peer's proposal, so that it never loses on a technicality."""
    most = mixture.get("active", [1, len(weights)])[1]
    amounts = legal(np.array([weights], float), most, mixture.get("min_amount", 0))[0]
    if step := mixture.get("step"):
        steps = np.floor(amounts / step)
        steps[np.argsort(steps - amounts / step)[: round(1 / step - steps.sum())]] += 1
        amounts = steps * step
    return dict(zip(mixture["components"], amounts.tolist(), strict=True))


def made_valid(case, rows):
    points = [dict(row) for row in rows]
    for point, variable in itertools.product(points, case.variables):
        if variable["type"] == "mixture":
            point |= valid(variable, [point[name] for name in variable["components"]])
    return points


def quietly():
    import torch

    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)


class Optuna:
    """Optuna has no mixtures: it proposes weights as its FAQ says, which are made valid."""

    def __init__(self, sampler, case, seed, objectives=1):
        import optuna

        quietly()
        rules = {"constraints_func": lambda trial: trial.user_attrs["excess"]}
        rules = rules if case.formulas else {}
        samplers = {
            "random": lambda: optuna.samplers.RandomSampler(seed),
            "tpe": lambda: optuna.samplers.TPESampler(
                seed=seed, multivariate=True, constant_liar=True, **rules
            ),
            "gp": lambda: optuna.samplers.GPSampler(seed=seed, **rules),
            "nsga": lambda: optuna.samplers.NSGAIISampler(seed=seed, population_size=case.batch),
        }
        self.case = case
        self.least = LEAST.get(sampler, 1e-9)
        self.study = optuna.create_study(
            directions=["maximize"] * objectives, sampler=samplers[sampler]()
        )

    def ask(self, count):
        self.trials, rows = [], []
        for _ in range(count):
            self.trials.append(trial := self.study.ask())
            rows.append({k: x for v in self.case.variables for k, x in self._suggest(trial, v)})
        return made_valid(self.case, rows)

    def tell(self, points, values):
        for trial, value, excess in zip(self.trials, values, self.case.excess(points), strict=True):
            trial.set_user_attr("excess", excess.tolist())
            self.study.tell(trial, np.atleast_1d(value).tolist())

    def _suggest(self, trial, variable):
        name, kind = variable["name"], variable["type"]
        if kind == "mixture":
            return [
                (c, -np.log(trial.suggest_float(c, self.least, 1))) for c in variable["components"]
            ]
        if kind == "categorical":
            return [(name, trial.suggest_categorical(name, variable["values"]))]
        suggest = trial.suggest_int if kind == "integer" else trial.suggest_float
        return [(name, suggest(name, *variable["bounds"]))]


class Baybe:
    """A mixture with steps is given as its full list of recipes, and others as constraints."""

    def __init__(self, case, seed):
        import baybe
        import pandas as pd
        from baybe import constraints, parameters, searchspace, targets

        quietly()
        baybe.active_settings.random_seed = seed
        given, rules, space = [], [], None
        for variable in case.variables:
            name, kind, names = variable["name"], variable["type"], variable.get("components")
            if kind == "categorical":
                given.append(
                    parameters.CategoricalParameter(name, variable["values"], encoding="OHE")
                )
            elif kind == "integer":
                low, high = variable["bounds"]
                given.append(
                    parameters.NumericalDiscreteParameter(name, tuple(range(low, high + 1)))
                )
            elif kind == "continuous":
                given.append(parameters.NumericalContinuousParameter(name, variable["bounds"]))
            elif "step" in variable:
                steps = round(1 / variable["step"])
                grid = np.array(
                    [
                        (*c, steps - sum(c))
                        for c in itertools.product(range(steps + 1), repeat=len(names) - 1)
                    ]
                )
                grid = grid[(grid[:, -1] >= 0) & ((grid > 0).sum(1) <= variable["active"][1])]
                space = searchspace.SubspaceDiscrete.from_dataframe(
                    pd.DataFrame(grid / steps, columns=names)
                )
            else:
                given += [parameters.NumericalContinuousParameter(c, (0, 1)) for c in names]
                rules.append(constraints.ContinuousLinearConstraint(names, "=", rhs=1.0))
                if "active" in variable:
                    rules.append(
                        constraints.ContinuousCardinalityConstraint(names, *variable["active"])
                    )
        space = space or searchspace.SearchSpace.from_product(given, rules)
        self.case, self.frame = case, pd.DataFrame
        self.campaign = baybe.Campaign(space, targets.NumericalTarget("y"))

    def ask(self, count):
        return made_valid(self.case, self.campaign.recommend(count).to_dict("records"))

    def tell(self, points, values):
        self.campaign.add_measurements(self.frame(points).assign(y=values))


class BaybeOnTable(Baybe):
    """The allowed points are its discrete space, with the same SMILES or descriptors."""

    def __init__(self, case, seed):
        import baybe
        import pandas as pd
        from baybe import searchspace, targets

        quietly()
        baybe.active_settings.random_seed = seed
        rows = pd.DataFrame(case.allowed_points)
        given = [self._parameter(variable, rows) for variable in case.variables]
        space = searchspace.SubspaceDiscrete.from_dataframe(rows, given)
        self.case, self.frame = case, pd.DataFrame
        self.campaign = baybe.Campaign(space, targets.NumericalTarget("y"))

    @staticmethod
    def _parameter(variable, rows):
        import pandas as pd
        from baybe import parameters

        name = variable["name"]
        if variable["type"] == "continuous":
            return parameters.NumericalDiscreteParameter(name, rows[name].unique().tolist())
        if not variable["descriptors"]:
            return parameters.CategoricalParameter(name, variable["values"])
        described = pd.DataFrame(variable["descriptors"]).T
        if "smiles" in described:
            return parameters.SubstanceParameter(name, described["smiles"].to_dict())
        return parameters.CustomDiscreteParameter(name, described.loc[:, described.nunique() > 1])


class Bofire:
    """A random first batch, then its single-objective strategy."""

    def __init__(self, case, seed):
        import pandas as pd
        from bofire.data_models.constraints import api as constraints
        from bofire.data_models.domain.api import Domain
        from bofire.data_models.features import api as features
        from bofire.data_models.strategies.api import (
            GeneticAlgorithmOptimizer,
            RandomStrategy,
            SoboStrategy,
        )
        from bofire.strategies.api import map as build

        quietly()
        inputs, rules = [], []
        for variable in case.variables:
            key, kind, names = variable["name"], variable["type"], variable.get("components")
            if kind == "categorical":
                inputs.append(features.CategoricalInput(key=key, categories=variable["values"]))
            elif kind == "integer":
                low, high = variable["bounds"]
                inputs.append(features.DiscreteInput(key=key, values=list(range(low, high + 1))))
            elif kind == "continuous":
                inputs.append(features.ContinuousInput(key=key, bounds=variable["bounds"]))
            else:
                inputs += [features.ContinuousInput(key=name, bounds=(0, 1)) for name in names]
                rules.append(
                    constraints.LinearEqualityConstraint(
                        features=names, coefficients=[1] * len(names), rhs=1
                    )
                )
                if "active" in variable:
                    fewest, most = variable["active"]
                    rules.append(
                        constraints.NChooseKConstraint(
                            features=names, min_count=fewest, max_count=most, none_also_valid=False
                        )
                    )
        rules += [
            constraints.NonlinearInequalityConstraint(
                expression=one, features=[v.key for v in inputs]
            )
            for one in case.formulas
        ]
        # Only its genetic optimiser takes formulas. At its default size a batch takes minutes.
        genetic = GeneticAlgorithmOptimizer(population_size=100, n_max_gen=30)
        settings = {"acquisition_optimizer": genetic} if case.formulas else {}
        domain = Domain.from_lists(inputs, [features.ContinuousOutput(key="y")], rules)
        self.case, self.frame, self.keys = case, pd.DataFrame, domain.inputs.get_keys()
        self.model = build(SoboStrategy(domain=domain, seed=seed, **settings))
        self.strategy = build(RandomStrategy(domain=domain, seed=seed))

    def ask(self, count):
        return made_valid(self.case, self.strategy.ask(count)[self.keys].to_dict("records"))

    def tell(self, points, values):
        self.model.tell(self.frame(points).assign(y=values, valid_y=1))
        self.strategy = self.model
