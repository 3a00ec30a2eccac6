"""The server's own token, and the tokens of robots, guests, people and Prometheus."""

import hashlib
import os
import secrets
from datetime import datetime, timedelta
from pathlib import Path

from evohedra.state.database import Database
from evohedra.state.repository import Repository, now
from evohedra_schemas.errors import ConflictError, InputError, NotFoundError, using_file
from evohedra_schemas.people import MAX_TOKEN_DAYS, NewToken, TokenInfo
from evohedra_schemas.records import Token, TokenKind

DEFAULT_FILE = Path("evohedra.token")


def server_token(path: Path, create: bool = False) -> str:
    """EVOHEDRA_TOKEN, or else what the file holds."""
    return os.environ.get("EVOHEDRA_TOKEN", "").strip() or from_file(path, create)


def from_file(path: Path, create: bool = False) -> str:
    """A new file can be read only by its owner."""
    with using_file(path, "Set EVOHEDRA_TOKEN, or name the token's file with --token-file."):
        if create and not path.exists():
            with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
                file.write(secrets.token_urlsafe(32))
        token = path.read_text(encoding="utf-8-sig", errors="replace").strip()
        if "\ufffd" in token:  # As from the > of Windows PowerShell.
            raise InputError(f"{path} is not UTF-8 text. Save it as that, or set EVOHEDRA_TOKEN.")
        if token:
            return token
        raise InputError(f"{path} is empty. Put the token into it, or remove it.")


def expiry(days: float | None) -> datetime | None:
    if days is not None and not 0 < days <= MAX_TOKEN_DAYS:
        raise InputError(f"A token cannot last {days:g} days. Give up to {MAX_TOKEN_DAYS:,}.")
    return None if days is None else now() + timedelta(days)


def issue(
    repository: Repository,
    label: str,
    kind: TokenKind = "evaluator",
    owner: str | None = None,
    expires: datetime | None = None,
    *,
    maker: str | None = None,
    parent: str | None = None,
) -> NewToken:
    """Only a hash is stored, so this is the one time that the token is known."""
    if not (label.strip() and label.isprintable()):
        raise InputError("A token needs a label, which says who has it or what it is for.")
    if _labelled(repository, label, kind, owner):
        raise ConflictError(f"There is already a token for {label!r}. Revoke it first.")
    token = f"{repository.key.encode().hex()}.{secrets.token_urlsafe(32)}"
    record = Token(
        campaign=repository.key,
        id=_hash(token),
        label=label,
        role=kind,
        owner=owner,
        maker=maker,
        parent=parent,
        created=now(),
        expires=expires,
    )
    repository.insert([record])
    return NewToken(**dict(_shown(record)), token=token)


def issued(repository: Repository) -> list[TokenInfo]:
    return sorted(map(_shown, repository.find(Token)), key=lambda token: token.created)


def revoke(
    repository: Repository, label: str, kind: TokenKind = "evaluator", owner: str | None = None
) -> None:
    if not (found := _labelled(repository, label, kind, owner)):
        raise NotFoundError(f"There is no active token for {label!r}.")
    _revoke(repository, found)


def revoke_all(repository: Repository, kind: TokenKind, owner: str) -> None:
    found = repository.find(Token, states=["active"])
    _revoke(repository, [one for one in found if (one.role, one.owner) == (kind, owner)])


def identify(database: Database, token: str) -> Token | None:
    try:
        key = bytes.fromhex(token.partition(".")[0]).decode()
    except ValueError:
        return None
    return active(database.records(key), _hash(token)) if key.isprintable() else None


def active(repository: Repository, id: str) -> Token | None:
    record = repository.one(Token, id)
    return record if record and _works(record) else None


def _works(token: Token) -> bool:
    return token.state == "active" and not (token.expires and token.expires <= now())


def _labelled(
    repository: Repository, label: str, kind: TokenKind, owner: str | None
) -> list[Token]:
    """Within a campaign, the robots and the readers share their labels."""
    found = filter(_works, repository.find(Token, key=label))
    return [one for one in found if one.owner == owner and (one.role == kind or not owner)]


def _revoke(repository: Repository, found: list[Token]) -> None:
    """Those that were made with them go first, so that this can be repeated if it is cut short."""
    ids = {token.id for token in found}
    if children := [one for one in repository.find(Token, states=["active"]) if one.parent in ids]:
        _revoke(repository, children)
    repository.replace([token.model_copy(update={"state": "revoked"}) for token in found])


def _shown(token: Token) -> TokenInfo:
    return TokenInfo(
        label=token.label,
        kind=token.role,
        owner=token.owner or token.maker,
        read_only=token.role == "reader",
        state="expired" if token.state == "active" and not _works(token) else token.state,
        active=_works(token),
        created=token.created,
        expires=token.expires,
    )


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
