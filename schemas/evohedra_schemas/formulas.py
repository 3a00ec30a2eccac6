"""The one small language of constraints, derived values, objectives and stock.

A formula is data. Python's `ast` parses it, and only the nodes that are listed here are taken over
into a tree of our own, which `evohedra_worker.space.formulas` evaluates on arrays.

Names are masked before parsing, so that `yield` and `µ` are names like any other.
"""

import ast
import functools
import math
import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator, Field

from evohedra_schemas.explain import suggest

MAX_CHARS = 10_000
MAX_DEPTH = 40
"""Of brackets and operators inside each other. A long sum or product counts as one."""
MAX_TERMS = 600
"""Two for each variable that a problem may have. Python's parser takes about a thousand."""
FUNCTIONS = {"sqrt": 1, "log": 1, "exp": 1, "abs": 1, "min": None, "max": None}
"""How many arguments each takes; None for two or more."""
_SHOWN_CHARS = 20

_TOKEN = re.compile(
    r"""(?P<number>([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?)
      | (?P<name>[^\W\d]\w*) | `(?P<quoted>[^`]+)` | "(?P<double>[^"]+)" | '(?P<single>[^']+)'
      | (?P<sign>\*\*|[-+*/^(),\[\]]) | (?P<space>\s+)""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Name:
    """A variable, a component, a derived value or an objective. `place` counts from 0."""

    name: str
    place: int
    descriptor: str | None = None
    """With it, the name is a category or a mixture, and this is one of its descriptors."""


@dataclass(frozen=True)
class Operation:
    """A function, or one of: sum, product, power, negative and reciprocal."""

    name: str
    arguments: tuple["Node", ...]


Node = float | Name | Operation


@functools.lru_cache(maxsize=1024)
def parse(formula: str) -> Node:
    """Raises ValueError with a sentence that points at the place."""
    return _Parser(formula).tree()


def names_in(node: Node) -> Iterator[Name]:
    if isinstance(node, Name):
        yield node
    elif isinstance(node, Operation):
        for argument in node.arguments:
            yield from names_in(argument)


def renamed(formula: str, names: Mapping[str, str]) -> str:
    """With other names in the places of some. One that cannot be read stays as it is."""
    try:
        used = sorted(names_in(parse(formula)), key=lambda one: -one.place)
    except ValueError:
        return formula
    for one in used:
        if (new := names.get(one.name)) and (token := _TOKEN.match(formula, one.place)):
            quote = "" if new.isidentifier() else '"' if "`" in new else "`"
            formula = f"{formula[: one.place]}{quote}{new}{quote}{formula[token.end() :]}"
    return formula


def mistake(formula: str, place: int, text: str) -> ValueError:
    where = f"at {formula[place : place + _SHOWN_CHARS]!r}" if formula[place:] else "at its end"
    return ValueError(f"character {place + 1}, {where}: {text}")


class _Parser:
    def __init__(self, formula: str) -> None:
        self._formula = formula
        self._names: dict[int, str] = {}
        """By their place in the masked text."""
        self._places: list[int] = []
        """For each character of the masked text, its place in the formula."""
        self._masked = self._mask()

    def tree(self) -> Node:
        try:
            with warnings.catch_warnings(action="ignore"):
                return self._node(ast.parse(self._masked, mode="eval").body, 0)
        except SyntaxError as error:
            place = (error.offset or len(self._masked) + 1) - 1
            text = (
                "this cannot be read. Is a bracket or an operator such as * missing? A name with "
                "spaces or brackets goes between backticks, as in `T (°C)`."
            )
            raise self._mistake(place, text) from None
        except (RecursionError, MemoryError):
            raise self._mistake(0, "it is nested too deeply.") from None

    def _mask(self) -> str:
        masked = ""
        place = 0
        depth = 0
        terms = 0
        while place < len(self._formula):
            token = _TOKEN.match(self._formula, place)
            if not token:
                raise mistake(self._formula, place, _complaint(self._formula[place]))
            text = token[0]
            depth += (text in "([") - (text in ")]")
            terms += token.lastgroup not in ("sign", "space")
            if depth > MAX_DEPTH:
                raise mistake(self._formula, place, f"it is nested more than {MAX_DEPTH} deep.")
            if terms > MAX_TERMS:
                raise mistake(self._formula, place, f"it has more than {MAX_TERMS} terms.")
            if token["number"]:
                if not math.isfinite(float(text)):
                    raise mistake(self._formula, place, "this number is too large.")
                text = f"{float(text)!r} "
            elif token["space"]:
                text = ""
            elif not token["sign"]:
                self._names[len(masked)] = token[str(token.lastgroup)]
                text = "x "
            elif text == "^":
                text = "**"
            masked += text
            self._places += [place] * len(text)
            place = token.end()
        return masked

    def _mistake(self, masked_place: int, text: str) -> ValueError:
        places = [*self._places, len(self._formula)]
        return mistake(self._formula, places[min(masked_place, len(self._places))], text)

    def _node(self, node: ast.expr, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise self._mistake(node.col_offset, f"it is nested more than {MAX_DEPTH} deep.")
        match node:
            case ast.Constant(value=float(number)):
                return number
            case ast.Name():
                return Name(self._names[node.col_offset], self._places[node.col_offset])
            case ast.Subscript(value=ast.Name() as owner, slice=ast.Name() as descriptor):
                name = self._names[owner.col_offset]
                return Name(name, self._places[node.col_offset], self._names[descriptor.col_offset])
            case ast.UnaryOp(op=ast.UAdd()):
                return self._node(node.operand, depth + 1)
            case ast.UnaryOp(op=ast.USub()):
                return Operation("negative", (self._node(node.operand, depth + 1),))
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                return self._chain(node, depth, "sum", ast.Add, ast.Sub, "negative")
            case ast.BinOp(op=ast.Mult() | ast.Div()):
                return self._chain(node, depth, "product", ast.Mult, ast.Div, "reciprocal")
            case ast.BinOp(op=ast.Pow()):
                sides = (self._node(one, depth + 1) for one in (node.left, node.right))
                return Operation("power", tuple(sides))
            case ast.Call(func=ast.Name(), keywords=[]):
                return self._call(node, depth)
        raise self._mistake(node.col_offset, "this is not allowed in a formula.")

    def _chain(
        self, node: ast.expr, depth: int, name: str, plain: type, inverse: type, inversion: str
    ) -> Operation:
        """a - b + c as one sum, so that its length is no depth."""
        arguments: list[Node] = []
        while isinstance(node, ast.BinOp) and isinstance(node.op, plain | inverse):
            right = self._node(node.right, depth + 1)
            arguments.append(right if type(node.op) is plain else Operation(inversion, (right,)))
            node = node.left
        return Operation(name, (self._node(node, depth + 1), *reversed(arguments)))

    def _call(self, node: ast.Call, depth: int) -> Operation:
        written = self._names[node.func.col_offset]
        name = written.lower()
        if name not in FUNCTIONS:
            hint = suggest(written, FUNCTIONS) or f" The functions are {', '.join(FUNCTIONS)}."
            raise self._mistake(node.col_offset, f"{written!r} is not a function.{hint}")
        wanted = FUNCTIONS[name]
        if len(node.args) != wanted if wanted else len(node.args) < 2:
            count = "one argument" if wanted else "two or more arguments"
            raise self._mistake(node.col_offset, f"{name} takes {count}.")
        return Operation(name, tuple(self._node(one, depth + 1) for one in node.args))


def _complaint(character: str) -> str:
    if character in "<>=":
        return "a formula has no comparison. Give its limit as min or max."
    if character == ".":
        return 'a formula has no attributes. Write a descriptor as solvent["bp"].'
    if character in "`\"'":
        return "this quote is empty or never closed."
    return f"{character!r} is not allowed. Put a name with such signs in `backticks`."


def _readable(formula: str) -> str:
    parse(formula)
    return formula


FormulaText = Annotated[str, Field(min_length=1, max_length=MAX_CHARS), AfterValidator(_readable)]
