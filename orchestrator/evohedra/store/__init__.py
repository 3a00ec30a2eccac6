"""Where campaigns are kept."""

import os
from pathlib import Path

from evohedra.store import locations
from evohedra.store.base import Store
from evohedra.store.sqlite import SqliteStore
from evohedra_schemas.errors import NotFoundError, StoreError


def open_store(location: str | os.PathLike[str] | None = None, create: bool = False) -> Store:
    """A file or a URL; by default what EVOHEDRA_STORE names, or else evohedra.db."""
    named = location or os.environ.get("EVOHEDRA_STORE")
    text = os.fspath(named or "evohedra.db")
    if text.strip().startswith(locations.MONGO_SCHEMES):
        from evohedra.store.mongo import MongoStore

        return MongoStore(text.strip())
    # Unlike Path.is_file, this raises nothing for a long name, which the error would quote.
    if locations.looks_like_url(text) and not os.path.isfile(text):  # noqa: PTH113
        raise locations.invalid_url()
    path = Path(text).expanduser()
    if not create and not path.exists():
        raise NotFoundError(f"There is no store at {path}. Create a campaign, or name the store.")
    if not create and not path.stat().st_size:
        raise StoreError(f"{path} is empty: it is damaged, or never held a campaign.")
    return SqliteStore(path)
