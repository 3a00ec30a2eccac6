"""The server's own token, and the tokens that let others evaluate or look at one campaign."""

import hashlib
import os
import secrets
from pathlib import Path

from evohedra.state.database import Database
from evohedra.state.repository import Repository, now
from evohedra_schemas.errors import ConflictError, InputError, NotFoundError, using_file
from evohedra_schemas.records import Role, Token


def server_token(path: Path, create: bool = False) -> str:
    """EVOHEDRA_TOKEN, or else what the file holds."""
    return os.environ.get("EVOHEDRA_TOKEN", "").strip() or from_file(path, create)


def from_file(path: Path, create: bool = False) -> str:
    """A new file can be read only by its owner."""
    with using_file(path, "Set EVOHEDRA_TOKEN, or name the token's file with --token-file."):
        if create and not path.exists():
            with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
                file.write(secrets.token_urlsafe(32))
        if token := path.read_text(encoding="utf-8-sig").strip():
            return token
        raise InputError(f"{path} is empty. Put the token into it, or remove it.")


def issue(repository: Repository, label: str, read_only: bool = False) -> str:
    """Only a hash is stored, so this is the one time that the token is known."""
    repository.campaign()
    if repository.find(Token, key=label, states=["active"]):
        raise ConflictError(
            f"{repository.name} already has a token for {label!r}. Revoke it first."
        )
    token = f"{repository.name.encode().hex()}.{secrets.token_urlsafe(32)}"
    role: Role = "reader" if read_only else "evaluator"
    repository.insert(
        [Token(campaign=repository.name, id=_hash(token), label=label, role=role, created=now())]
    )
    return token


def issued(repository: Repository) -> list[Token]:
    repository.campaign()
    return sorted(repository.find(Token), key=lambda token: token.created)


def revoke(repository: Repository, label: str) -> None:
    if not (active := repository.find(Token, key=label, states=["active"])):
        raise NotFoundError(f"{repository.name} has no active token for {label!r}.")
    repository.replace([token.model_copy(update={"state": "revoked"}) for token in active])


def identify(database: Database, token: str) -> Token | None:
    try:
        campaign = bytes.fromhex(token.partition(".")[0]).decode()
    except ValueError:
        return None
    return active(database.repository(campaign), _hash(token))


def active(repository: Repository, id: str) -> Token | None:
    record = repository.one(Token, id)
    return record if record and record.state == "active" else None


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
