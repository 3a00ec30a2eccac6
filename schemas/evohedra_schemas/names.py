"""What a campaign or a group may be called, and how their names go together."""

from typing import Annotated

from pydantic import AfterValidator, Field

from evohedra_schemas.base import Label
from evohedra_schemas.errors import InputError

MAX_NAME_CHARS = 64


def checked_name(name: str, of: str = "campaign") -> str:
    """It has to fit into a URL, a job's id and a file's name."""
    is_plain = name[:1].isalnum() and all(char.isalnum() or char in "_-. " for char in name)
    if not is_plain or name != name.strip() or len(name) > MAX_NAME_CHARS:
        raise InputError(
            f"{name[:80]!r} cannot name a {of}. Start with a letter or digit, and use only those, "
            f"spaces and _ - . for up to {MAX_NAME_CHARS} characters."
        )
    return name


Name = Annotated[Label, Field(max_length=MAX_NAME_CHARS), AfterValidator(checked_name)]


def full_name(group: str | None, name: str) -> str:
    """No name has a colon."""
    return f"{group}:{name}" if group else name


def group_scope(group: str) -> str:
    """Stands for a group where a campaign's key could stand too."""
    return f"{group}:"
