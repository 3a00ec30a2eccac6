"""Where campaigns are kept."""

import os
from pathlib import Path

from evohedra.store.base import Store
from evohedra.store.sqlite import SqliteStore
from evohedra_schemas.errors import InputError, NotFoundError

Location = str | os.PathLike[str] | Store | None


def open_store(location: Location = None, create: bool = False) -> Store:
    """A file or a URL; by default what EVOHEDRA_STORE names, or else evohedra.db."""
    if isinstance(location, Store):
        return location
    text = os.fspath(location or os.environ.get("EVOHEDRA_STORE") or "evohedra.db")
    if text.startswith(("mongodb://", "mongodb+srv://")):
        from evohedra.store.mongo import MongoStore

        return MongoStore(text)
    if "://" in text:
        raise InputError(
            f"A store is a file or a mongodb:// URL, not {text.partition('://')[0]}://."
        )
    path = Path(text).expanduser()
    if not (create or path.exists()):
        raise NotFoundError(f"There is no store at {path}. Create a campaign, or name the store.")
    return SqliteStore(path)
