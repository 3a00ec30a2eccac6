"""The server's own token, and the tokens that let an evaluator work on one campaign."""

import hashlib
import os
import secrets
from pathlib import Path

from evohedra.history import History, now
from evohedra.store.base import Store
from evohedra_schemas.errors import ConflictError, InputError, NotFoundError
from evohedra_schemas.records import Token


def server_token(path: Path, create: bool = False) -> str:
    """EVOHEDRA_TOKEN, or else what the file holds. A new file can be read only by its owner."""
    if token := os.environ.get("EVOHEDRA_TOKEN", "").strip():
        return token
    try:
        if create and not path.exists():
            with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
                file.write(secrets.token_urlsafe(32))
        if token := path.read_text(encoding="utf-8-sig").strip():
            return token
        raise InputError(f"{path} is empty. Remove it, or set EVOHEDRA_TOKEN.")
    except OSError as error:
        raise InputError(f"No token: set EVOHEDRA_TOKEN. ({path}: {error.strerror}.)") from None


def issue(history: History, label: str) -> str:
    """Only a hash is stored, so this is the one time that the token is known."""
    history.campaign()
    if history.store.find(Token, history.name, tag=label, states=["active"]):
        raise ConflictError(f"{history.name} already has a token for {label!r}. Revoke it first.")
    token = f"{history.name.encode().hex()}.{secrets.token_urlsafe(32)}"
    history.store.insert([Token(campaign=history.name, id=_hash(token), tag=label, created=now())])
    return token


def issued(history: History) -> list[Token]:
    history.campaign()
    return sorted(history.store.find(Token, history.name), key=lambda token: token.created)


def revoke(history: History, label: str) -> None:
    if not (active := history.store.find(Token, history.name, tag=label, states=["active"])):
        raise NotFoundError(f"{history.name} has no active token for {label!r}.")
    history.store.replace([token.model_copy(update={"state": "revoked"}) for token in active])


def identify(store: Store, token: str) -> Token | None:
    try:
        campaign = bytes.fromhex(token.partition(".")[0]).decode()
    except ValueError:
        return None
    record = store.one(Token, campaign, _hash(token))
    return record if record and record.state == "active" else None


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
