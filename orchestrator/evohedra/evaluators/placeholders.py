"""Puts a job's values where a text says `{{name}}`, or `{{name:.3f}}` to give a format.

Single braces are left alone, since the languages of many simulators use them. `\\{{` stands for two
braces. Texts are bytes, so that a file in any encoding keeps all else as it is.
"""

import mmap
import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from urllib.parse import quote

from evohedra_schemas.errors import InputError
from evohedra_schemas.explain import suggest

Value = int | float | str | None
Values = Mapping[str, Value]

_PLACEHOLDER = re.compile(rb"\\\{\{|\{\{([^{}\r\n\0]{1,600})\}\}")
_WITH_FORMAT = re.compile(r"(.*?)\s*:\s*([<>]?\+?\d{0,2}(\.\d\d?)?[deEfgG]?)")
_QUOTING = re.compile(r"""\\.|(?<!\S)#[^\n]*|\$\(|["'()]""", re.DOTALL)
_NOT_IN_A_NAME = re.compile(r"[/\\%]|^\.+$")


def has_any(text: bytes | mmap.mmap) -> bool:
    return bool(_PLACEHOLDER.search(text))


def names_in(text: bytes, values: Values) -> Iterator[str]:
    for found in _PLACEHOLDER.finditer(text):
        if found[1]:
            yield _name_and_format(found, values)[0]


def in_text(text: bytes, values: Values) -> bytes:
    return _filled(text, values, lambda value, position: value)


def in_path(path: str, values: Values) -> str:
    """A label cannot add a folder or leave one: its slashes are percent-encoded."""

    def encoded(value: str, position: int) -> str:
        return _NOT_IN_A_NAME.sub(lambda found: quote(found[0], safe="").replace(".", "%2E"), value)

    return _filled(path.encode(), values, encoded).decode()


def in_command(command: str, values: Values) -> str:
    """A label that a shell would not take as one word goes into a variable, which is never run."""
    text = command.encode()
    assignments: list[str] = []

    def as_one_word(value: str, position: int) -> str:
        if is_plain_word(value):
            return value
        variable = f"evohedra_value_{len(assignments)}"
        assignments.append(f"{variable}={shlex.quote(value)}\n")
        around = {"": '"{}"', '"': "{}", "'": "'\"{}\"'"}
        before = _PLACEHOLDER.sub(b"x", text[:position]).decode()
        return around[_open_quote(before)].format(f"${{{variable}}}")

    filled = _filled(text, values, as_one_word).decode()
    return "".join(assignments) + filled


def is_plain_word(value: str) -> bool:
    return bool(re.fullmatch(r"[\w@%+=:,./-]+", value))


def _filled(text: bytes, values: Values, protect: Callable[[str, int], str]) -> bytes:
    def replacement(found: re.Match[bytes]) -> bytes:
        if not found[1]:
            return b"{{"
        name, format_spec = _name_and_format(found, values)
        return protect(_formatted(name, values[name], format_spec), found.start()).encode()

    return _PLACEHOLDER.sub(replacement, text)


def _name_and_format(found: re.Match[bytes], values: Values) -> tuple[str, str]:
    name = found[1].decode(errors="replace").strip()
    format_spec = ""
    if name not in values and (parts := _WITH_FORMAT.fullmatch(name)):
        name, format_spec = parts[1], parts[2]
    if name not in values:
        line = found.string.count(b"\n", 0, found.start()) + 1
        hint = suggest(name, values) or " Write \\{{ for two braces that are no placeholder."
        raise InputError(f"line {line}: {name!r} is not a variable.{hint}")
    return name, format_spec


def _formatted(name: str, value: Value, format_spec: str) -> str:
    if value is None:
        return ""
    if format_spec.endswith("d") and isinstance(value, float) and value.is_integer():
        value = int(value)
    try:
        return format(value, format_spec)
    except ValueError:
        raise InputError(f"{name} is {value!r}, which has no format {format_spec!r}.") from None


def _open_quote(before: str) -> str:
    """The quotation mark that is open at the end of this beginning of a command, if any."""
    open_marks = ["("]
    position = 0
    while found := _QUOTING.search(before, position):
        mark = found[0]
        innermost = open_marks[-1]
        position = found.end()
        if innermost == "'" or (innermost == '"' and mark[0] == "#"):
            position = found.start() + 1  # Here a backslash or # protects nothing after it.
        if mark == (")" if innermost == "(" else innermost) and len(open_marks) > 1:
            open_marks.pop()
        elif innermost == "(" and mark in ("'", '"', "(", "$("):
            open_marks.append(mark[-1])
        elif innermost == '"' and mark == "$(":
            open_marks.append("(")
    return open_marks[-1].strip("(")
