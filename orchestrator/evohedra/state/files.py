"""Writes the user's files so that a failure midway leaves the earlier one as it was."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from evohedra_schemas.errors import InputError


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A file to write, which takes the path's place only once it is whole and on disk.

    A new file gets `mode`, less the umask. One that exists keeps its permissions.
    """
    target = path.resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        if path.exists() and not path.is_file():  # A device or a pipe cannot be replaced.
            with path.open("wb") as file:
                yield file
            return
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        _replace(target, draft)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    finally:
        if draft.exists():
            draft.unlink()


def _replace(target: Path, draft: Path) -> None:
    try:
        draft.replace(target)
    except PermissionError:  # On Windows, a spreadsheet program locks the file that it shows.
        raise InputError(
            f"{target.name} cannot be replaced. If another program has it open, close it there. "
            "Or choose another name."
        ) from None


def require_html(path: Path) -> None:
    """A page under another format's name would open in no program, or take a file's place."""
    if path.suffix.lower() not in (".html", ".htm") and (path.suffix or path.is_file()):
        raise InputError(
            f"{path}: it is written as HTML, so give it a name that ends in .html. For a PDF, "
            "open that in a browser and print it."
        )


def write(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)
