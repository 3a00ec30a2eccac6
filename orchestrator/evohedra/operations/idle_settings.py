"""Search settings that would do nothing beside the others, and so are refused.

The problem does not validate this, since a stored campaign with such a setting must still open.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from evohedra_schemas.errors import InputError
from evohedra_schemas.mistakes import Sentence
from evohedra_schemas.problem import Problem
from evohedra_schemas.search import PRESETS, ClusterSettings, Method, ModelSettings
from evohedra_schemas.variables import Categorical, Discrete


@dataclass(frozen=True)
class _Rule:
    step: str
    keys: tuple[str, ...]
    applies: Callable[[Method, Problem], bool]
    """Whether those keys of that step do nothing."""
    reason: str
    remedy: str


def _has_no_model(method: Method, problem: Problem) -> bool:
    return not method.models.candidates


def _has_one_architecture(method: Method, problem: Problem) -> bool:
    return len({one for family in method.models.candidates for one in family.architectures()}) == 1


def _takes_all_offspring(method: Method, problem: Problem) -> bool:
    breeds_one_each = method.control.enlarge == 1 and not method.genetic.inner_generations
    return breeds_one_each and not (problem.stocks or problem.distinct)


def _has_no_amounts(method: Method, problem: Problem) -> bool:
    return all(isinstance(one, Categorical | Discrete) for one in problem.variables)


_SHARES = ("best", "random", "uncertain", "representative")
_NEED_A_MODEL = {
    "clusters": tuple(ClusterSettings.model_fields),
    "models": tuple(key for key in ModelSettings.model_fields if key != "candidates"),
    "genetic": ("inner_generations",),
    "control": (
        *_SHARES,
        "representative_by",
        "enlarge",
        "model_generations",
        "adaptive",
        "training_cap",
    ),
}
_RULES = (
    *(
        _Rule(step, keys, _has_no_model, "the search has no model", "use a preset that has one")
        for step, keys in _NEED_A_MODEL.items()
    ),
    _Rule(
        "models",
        ("criterion", "ratio", "margin"),
        _has_one_architecture,
        "there is only one model to choose from",
        "list several in models.candidates",
    ),
    _Rule(
        "models",
        ("ratio",),
        lambda method, _: method.models.criterion != "msereg",
        "only the criterion msereg uses it",
        'set criterion = "msereg"',
    ),
    _Rule(
        "genetic",
        ("tournament",),
        lambda method, _: method.genetic.selection != "tournament",
        "parents are not chosen by tournaments",
        'set selection = "tournament"',
    ),
    _Rule(
        "genetic",
        ("pressure",),
        lambda method, _: method.genetic.selection == "tournament",
        "parents are chosen by tournaments",
        "write their size as tournament in its place",
    ),
    _Rule(
        "genetic",
        ("recombination", "mutation", "shrink", "inherit"),
        _has_no_amounts,
        "it acts on amounts, and every variable is categorical or discrete",
        "give a variable bounds in place of its values",
    ),
    _Rule(
        "genetic",
        ("recombination",),
        lambda method, _: not method.genetic.crossover,
        "no child has two parents",
        "raise crossover above 0",
    ),
    _Rule(
        "genetic",
        ("shrink",),
        lambda method, _: not method.genetic.mutation,
        "mutations have no size to lose",
        "raise mutation above 0",
    ),
    _Rule(
        "control",
        ("model_generations",),
        lambda method, _: method.control.kind == "individual",
        "no generation runs on the model alone",
        'set kind = "generation"',
    ),
    _Rule(
        "control",
        ("adaptive",),
        lambda method, _: method.control.kind != "generation",
        "real generations do not alternate with generations on the model",
        'set kind = "generation"',
    ),
    _Rule(
        "control",
        (*_SHARES, "representative_by"),
        _takes_all_offspring,
        "the batch takes every recipe that is bred",
        "raise enlarge above 1",
    ),
    _Rule(
        "control",
        ("representative_by",),
        lambda method, _: not method.control.representative,
        "representatives have no share of the batch",
        "set representative above 0",
    ),
)
"""Where several rules apply to a key, the first gives the message."""


def refuse_idle_settings(problem: Problem, previous: Problem | None = None) -> None:
    """A setting that did nothing in the `previous` version may stay as it is."""
    before = [(name, value) for name, value, _ in _idle(previous)] if previous else []
    lines: dict[str, str] = {}
    for name, value, rule in _idle(problem):
        if (name, value) not in before:
            cause = f"{name} does nothing, since {rule.reason}. Remove it, or {rule.remedy}."
            place = "search", *name.split(".")
            lines.setdefault(name, Sentence.of(cause, where="search", place=place))
    if lines:
        raise InputError(*lines.values())


def _idle(problem: Problem) -> Iterator[tuple[str, object, _Rule]]:
    """The name and value of each written setting that does nothing, with the rule that says so."""
    search = problem.search
    method = search.method
    for rule in _RULES:
        written = getattr(search, rule.step)
        preset = getattr(PRESETS[search.preset], rule.step)
        for key in rule.keys:
            value = getattr(written, key)
            # Such as adaptive = false, or the empty list that taking all pins away leaves.
            stays_off = not value and value == getattr(preset, key)
            if key in written.model_fields_set and not stays_off and rule.applies(method, problem):
                yield f"{rule.step}.{key}", value, rule
