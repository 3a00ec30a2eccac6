"""The problem that a user writes, and what follows from it."""

import functools
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from evohedra_schemas import computed, consistency, files, nesting
from evohedra_schemas.base import Contract, ListOf
from evohedra_schemas.computed import MAX_DERIVED, Derived
from evohedra_schemas.consistency import MAX_COLUMNS
from evohedra_schemas.constraints import (
    Constraint,
    Distinct,
    Stock,
)
from evohedra_schemas.controls import MAX_CONTROLS, Control
from evohedra_schemas.descriptors import ELEMENTS
from evohedra_schemas.drafts import GOALS, ColumnRole, stated_roles
from evohedra_schemas.errors import InputError
from evohedra_schemas.explain import validated
from evohedra_schemas.fidelities import MAX_FIDELITIES, Fidelity
from evohedra_schemas.field_types import When
from evohedra_schemas.formulas import Node, parse
from evohedra_schemas.names import Name
from evohedra_schemas.objectives import Objective
from evohedra_schemas.pipetting import Pipetting
from evohedra_schemas.point_lists import AllowedPoints
from evohedra_schemas.search import Search, Trigger
from evohedra_schemas.variables import (
    Categorical,
    Discrete,
    Mixture,
    Range,
    Variable,
    column_names,
)

MAX_OBJECTIVES = 50
MAX_CONSTRAINTS = 500


class Problem(Contract):
    """What can vary, what may not be made, and what is wanted.

    A mistake in the arguments raises pydantic's `ValidationError`. `from_file` and `from_dict`
    raise `InputError` instead, with a plain sentence for each mistake.

    Example:
        >>> problem = Problem(
        ...     name="glaze",
        ...     objectives=[Objective(name="gloss", goal="maximize")],
        ...     variables=[
        ...         Continuous(name="firing", bounds=(1000, 1300), step=10),
        ...         Mixture(name="powders", components=["silica", "chalk"], total=100, step=1),
        ...     ],
        ...     constraints=[Linear(terms={"chalk": 1}, max=40)],
        ...     search=Search(batch=6, budget=24),
        ... )
        >>> list(problem.columns)
        ['firing', 'silica', 'chalk']
    """

    name: Name
    """The name of the campaign. It starts with a letter or a digit, and may also have spaces, `_`,
    `-` and `.`."""
    objectives: Annotated[ListOf[Objective], Field(min_length=1, max_length=MAX_OBJECTIVES)]
    """What you measure. At least one objective needs a goal."""
    variables: Annotated[ListOf[Variable], Field(min_length=1, max_length=MAX_COLUMNS)]
    """What Evohedra may vary."""
    derived: Annotated[ListOf[Derived], Field(max_length=MAX_DERIVED)] = ()
    """Values that follow from the recipe, such as its cost."""
    constraints: Annotated[ListOf[Constraint], Field(max_length=MAX_CONSTRAINTS)] = ()
    """The rules that every suggested recipe obeys."""
    allowed_points: AllowedPoints | None = None
    """The only recipes that may be suggested, such as a supplier's catalogue: the path of a table,
    or a list of points. Variables that it has no column for stay free."""
    fidelities: Annotated[ListOf[Fidelity], Field(max_length=MAX_FIDELITIES)] = ()
    """The ways to evaluate a recipe, from the cheapest to the one that counts. The search then also
    chooses how to evaluate each recipe, and `search.budget` is a cost."""
    pipetting: Pipetting | None = None
    """How recipes are made from stock solutions. Every suggestion can then be pipetted, and each
    plate has a worklist."""
    controls: Annotated[ListOf[Control], Field(max_length=MAX_CONTROLS)] = ()
    """Standard recipes and blanks that go on every plate, and show how plates differ."""
    search: Search = Search()
    """How large a batch is, when to stop, and how to search."""

    drafter: ClassVar[Callable[[Any, str | None, Mapping[str, ColumnRole]], dict[str, Any]]]
    """The package `evohedra`, which reads tables, gives this to `from_table`.

    :meta private:
    """

    @classmethod
    def from_file(cls, path: str | PathLike[str]) -> Self:
        """Reads a problem file.

        Args:
            path: A TOML file, or a JSON file if its name ends in `.json`. The tables that it
                names are looked for beside it.

        Returns:
            The problem.

        Raises:
            InputError: The file cannot be read or has mistakes. The message names each one.

        Example:
            >>> Problem.from_file("examples/hcn.toml").name
            'hcn'
        """
        problem = validated(cls, files.parse(Path(path)), where=path)
        if isinstance(problem.allowed_points, str):
            listed = str(Path(path).parent / problem.allowed_points)
            problem = problem.model_copy(update={"allowed_points": listed})
        if problem.pipetting and isinstance(stocks := problem.pipetting.stocks, str):
            beside = {"stocks": str(Path(path).parent / stocks)}
            pipetting = problem.pipetting.model_copy(update=beside)
            problem = problem.model_copy(update={"pipetting": pipetting})
        variables = tuple(_with_files_in(Path(path).parent, one) for one in problem.variables)
        return problem.with_variables(variables) if variables != problem.variables else problem

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Builds a problem from a dict with the keys of a problem file.

        Args:
            data: The keys and values, as a problem file would have them.

        Returns:
            The problem.

        Raises:
            InputError: The dict has mistakes. The message names each one.

        Example:
            >>> problem = Problem.from_dict(
            ...     {
            ...         "name": "drying",
            ...         "objectives": [{"name": "water", "goal": "minimize"}],
            ...         "variables": [{"name": "hours", "type": "integer", "bounds": [1, 24]}],
            ...     }
            ... )
        """
        return validated(cls, data)

    @classmethod
    def from_table(
        cls,
        table: Any,
        *,
        maximize: str | Iterable[str] = (),
        minimize: str | Iterable[str] = (),
        results: str | Iterable[str] = (),
        variables: str | Iterable[str] = (),
        ignore: str | Iterable[str] = (),
        name: str | None = None,
        page: str | None = None,
    ) -> Self:
        """Drafts a problem from earlier experiments, as `evohedra init` does. Check its guesses.

        What the table cannot settle is logged as a question, with the guess that stands.

        Args:
            table: The path of a CSV, xlsx, xls or ods file, a `Source`, or a DataFrame.
            maximize: The columns that should be as high as possible.
            minimize: The columns that should be as low as possible.
            results: Further columns that are measured, and only recorded.
            variables: Columns that you set yourself, although they may look like something else.
            ignore: Columns to leave out.
            name: The name of the campaign. By default it is that of the file.
            page: The one page of a workbook to read. By default, all that have the same columns.

        Returns:
            The problem. Import the table into its campaign to learn from the rows.

        Raises:
            InputError: The table cannot be read, lacks a named column, or no goal was named.

        Example:
            >>> Problem.from_table("examples/couplings.csv", maximize="yield (%)").name
            'couplings'
        """
        roles = stated_roles(maximize, minimize, results, variables, ignore)
        if not set(GOALS) & set(roles.values()):
            raise InputError("Name the column to improve, as maximize or minimize.")
        return validated(cls, cls.drafter(table, page, roles) | ({"name": name} if name else {}))

    def with_variables(self, variables: Iterable[Variable]) -> Self:
        """A copy with other variables, checked as a whole.

        Args:
            variables: All the variables of the copy.

        Returns:
            The copy.

        Raises:
            InputError: The rest of the problem does not fit them.

        Example:
            >>> list(problem.with_variables([Continuous(name="time", bounds=(1, 8))]).columns)
            ['time']
        """
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        return validated(type(self), fields | {"variables": tuple(variables)})

    @property
    def described(self) -> list[Categorical | Mixture]:
        """The variables that have descriptors."""
        return [v for v in self.variables if isinstance(v, Categorical | Mixture) and v.descriptors]

    @property
    def contexts(self) -> list[Categorical | Discrete]:
        """The variables whose values the answer must all serve."""
        listed = (one for one in self.variables if isinstance(one, Categorical | Discrete))
        return [one for one in listed if one.role == "context"]

    @functools.cached_property
    def observed(self) -> list[str]:
        """The names of the variables that are measured, and not chosen."""
        return [one.name for one in self.variables if one.is_measured]

    @property
    def tolerances(self) -> dict[str, float | str]:
        """For each variable and component that has a tolerance, that amount or percentage."""
        return {
            name: variable.tolerance
            for name, variable in self.columns.items()
            if isinstance(variable, Range | Mixture) and variable.tolerance
        }

    @property
    def is_robust(self) -> bool:
        """Whether a recipe is judged over contexts or tolerances, and not by one experiment."""
        return bool(self.contexts or self.tolerances)

    @property
    def control_wells(self) -> list[str]:
        """The name of the control in each of the wells that they take on a plate."""
        return [control.name for control in self.controls for _ in range(control.count)]

    def shown(self, values: Mapping[str, float]) -> dict[str, float | str]:
        """Results as they are told, with its level for each one that has levels.

        Args:
            values: The results as they are stored, by the objective's name.
        """
        return {**values, **self.grades(values)}

    def grades(self, values: Mapping[str, float]) -> dict[str, str]:
        """The level of each of these results that has levels.

        Args:
            values: The results as they are stored, by the objective's name.
        """
        graded = (one for one in self.objectives if one.levels and one.name in values)
        return {one.name: one.text(values[one.name]) for one in graded}

    @property
    def cheaper_fidelities(self) -> list[str]:
        """The names of all fidelities but the last."""
        return [fidelity.name for fidelity in self.fidelities[:-1]]

    def fidelity_name(self, cheaper: str | None) -> str | None:
        """What users call a job's fidelity. It is None if the problem has none.

        Args:
            cheaper: The name of a cheaper fidelity, or None for the last.
        """
        return cheaper or next((fidelity.name for fidelity in self.fidelities[-1:]), None)

    def cheaper_fidelity(self, name: str | None) -> str | None:
        """The reverse of `fidelity_name`: the name if it is of a cheaper fidelity, and else None.

        Args:
            name: The name of any of the fidelities, or None for the last.

        Raises:
            InputError: There is no such fidelity.
        """
        names = [fidelity.name for fidelity in self.fidelities]
        if name is not None and name not in names:
            listed = f"Its fidelities are {', '.join(names)}." if names else "It has none."
            raise InputError(f"{name!r} is not a fidelity of {self.name}. {listed}")
        return name if name in self.cheaper_fidelities else None

    @property
    def goals(self) -> list[Objective]:
        """The objectives that have a goal, and not only a limit."""
        return [objective for objective in self.objectives if objective.goal]

    @property
    def measured(self) -> list[Objective]:
        """The objectives whose results are told, and not computed."""
        return [objective for objective in self.objectives if not objective.formula]

    @functools.cached_property
    def searched(self) -> list[Objective]:
        """The objectives that bear on the search: by a goal or a limit, or in a formula of one."""
        needed = {objective.name for objective in self.objectives if objective.is_wanted}
        for name in needed & self.formulas.keys():
            needed |= computed.used_by(self.formulas[name], self.formulas)
        return [objective for objective in self.objectives if objective.name in needed]

    @property
    def learned(self) -> list[Objective]:
        """Those of them that need a model. What can be computed is never learned."""
        return [objective for objective in self.searched if not objective.formula]

    def is_known(self, name: str) -> bool:
        """Whether an objective follows from the recipe alone, with nothing measured.

        Args:
            name: The objective's name.
        """
        tree = self.formulas.get(name)
        measured = {objective.name for objective in self.measured}
        return tree is not None and not computed.used_by(tree, self.formulas) & measured

    @functools.cached_property
    def formulas(self) -> dict[str, Node]:
        """Those of the derived values and the objectives, each after the ones that it uses."""
        named: list[Derived | Objective] = [*self.derived, *self.objectives]
        return computed.in_order({one.name: one.formula for one in named if one.formula})

    @functools.cached_property
    def totals(self) -> dict[str, float]:
        """The most that each mixture can sum to, with each after the one that it is nested in."""
        return nesting.greatest_totals(self.variables, self.columns)

    @property
    def slots(self) -> list[str]:
        """The names of the slots of all mixtures."""
        return [slot for v in self.variables if isinstance(v, Mixture) for slot in v.slots or ()]

    @property
    def distinct(self) -> list[Distinct]:
        """The rules on how many different settings a batch has."""
        return [rule for rule in self.constraints if isinstance(rule, Distinct)]

    @property
    def stocks(self) -> list[Stock]:
        """The rules on what jobs use up together."""
        return [rule for rule in self.constraints if isinstance(rule, Stock)]

    def sample_of(self, stock: Stock) -> Distinct | None:
        """The rule whose settings each use a stock once, or None if every job uses it.

        Args:
            stock: One of the problem's stocks.
        """
        names = computed.used_by(parse(stock.formula), self.formulas) - self.formulas.keys()
        used = {self.columns[one].name if one in self.columns else one for one in names}
        covering = (rule for rule in self.distinct if {*used, *stock.when} <= set(rule.of))
        return next(covering, None) if used and not stock.each_job else None

    @property
    def has_rules_per_batch(self) -> bool:
        """Whether any rule counts the jobs of one batch together."""
        return bool(self.distinct) or any(stock.per == "batch" for stock in self.stocks)

    @property
    def follows_demand(self) -> bool:
        """Whether evaluators get jobs as they need them, rather than in batches.

        The thesis's methods breed whole generations, and rules about a batch need whole batches.
        """
        search = self.search
        return (
            "batch" not in search.model_fields_set
            and search.trigger == Trigger()
            and search.preset == "auto"
            and search.method.control.kind == "individual"
            and not any(variable.shared for variable in self.variables)
            and not (self.has_rules_per_batch or self.controls)
        )

    @functools.cached_property
    def columns(self) -> dict[str, Variable]:
        """The keys of a point, in order, each with the variable that it belongs to."""
        return {name: variable for variable in self.variables for name in column_names(variable)}

    @field_validator("variables", "constraints")
    @classmethod
    def _use_listed_values(
        cls, items: tuple[Variable | Constraint, ...], info: ValidationInfo
    ) -> tuple[Variable | Constraint, ...]:
        """Lets `when` name 0.3 where the variable lists 0.1 + 0.2, and the other way round."""
        variables = info.data.get("variables", items)
        discrete = {one.name: one for one in variables if isinstance(one, Discrete)}
        return tuple(
            item.model_copy(update={"when": _listed_when(item.when, discrete)})
            if not isinstance(item, Distinct) and item.when.keys() & discrete.keys()
            else item
            for item in items
        )

    @model_validator(mode="after")
    def _check(self) -> Self:
        consistency.check(self)
        return self

    def missing(self, point: Mapping[str, object]) -> list[str]:
        """The names of the variables and components that a point needs and has no value for.

        Args:
            point: The values of the variables, by name.
        """
        return [
            name
            for name, v in self.columns.items()
            if point.get(name) is None and v.exists(point) and not v.is_measured
        ]


def _with_files_in(folder: Path, variable: Variable) -> Variable:
    given = variable.descriptors if isinstance(variable, Categorical | Mixture) else None
    if not isinstance(given, str) or given == ELEMENTS:
        return variable
    return variable.model_copy(update={"descriptors": str(folder / given)})


def _listed_when(when: When, discrete: Mapping[str, Discrete]) -> When:
    return {
        name: tuple(map(discrete[name].listed, values)) if name in discrete else values
        for name, values in when.items()
    }
