"""Which addresses a server may call.

An allowed address is a URL. It covers those of its scheme, host and port whose path begins with
its own. A member's address is put together again from the allowed one and the rest of its path,
so that no library can read another host, a file or an option out of it.
"""

import hashlib
import re
from collections.abc import Iterable
from urllib.parse import SplitResult, quote, unquote, urlsplit

from evohedra.state.database import Database
from evohedra_schemas.addresses import WEBHOOK_SCHEMES, abridged, without_secrets
from evohedra_schemas.errors import AccessError, InputError, NotFoundError
from evohedra_schemas.records import SERVER
from evohedra_schemas.server_records import AllowedAddress

MAX_URL_CHARS = 2000
_MAIL_SCHEMES = ("mailto", "mailtos")
_MAIL_ADDRESS = re.compile(r"[\w.+'-]+@[\w.-]+", re.ASCII)
_PLAIN_HOST = re.compile(r"[\w.:-]*", re.ASCII)


def allowed(database: Database) -> list[str]:
    return [one.url for one in database.shared.find(AllowedAddress, states=["active"])]


def allow(database: Database, url: str) -> None:
    """It takes the place of one that differs only in its password or options."""
    parts = _parsed(url)
    if "://" not in url or (
        parts.scheme in (*WEBHOOK_SCHEMES, *_MAIL_SCHEMES) and not parts.hostname
    ):
        raise InputError("An allowed address needs a host, as in https://scheduler.example/hooks/.")
    new = AllowedAddress(campaign=SERVER, id=_id(url), url=url)
    while not database.shared.insert([new]):
        old = database.shared.get(AllowedAddress, [new.id])[new.id]
        if database.shared.replace([old.model_copy(update={"state": "active", "url": url})]):
            return


def disallow(database: Database, url: str) -> None:
    _parsed(url)
    record = database.shared.one(AllowedAddress, _id(url))
    if not record or record.state != "active":
        raise NotFoundError(f"{without_secrets(url)} is not among the allowed addresses.")
    database.shared.replace(
        [record.model_copy(update={"state": "removed", "url": without_secrets(url)})]
    )


def destination(url: str, allowed_urls: Iterable[str], is_admins: bool) -> str:
    """What is called for this address. That of an administrator needs no permission."""
    given = _parsed(url)
    permissions = list(map(urlsplit, allowed_urls))
    if given.scheme == "mailto" and not given.netloc:
        return _by_mail(given, permissions)
    for permission in permissions:
        if found := _within(given, permission):
            return found
    if is_admins:
        return url
    listed = ", ".join(without_secrets(one.geturl()) for one in permissions) or "none"
    raise AccessError(
        f"The server may not call {abridged(url)}. Its administrator has allowed: {listed}."
    )


def _by_mail(given: SplitResult, permissions: list[SplitResult]) -> str:
    if given.query or not _MAIL_ADDRESS.fullmatch(given.path):
        raise InputError("Give one mail address, as in mailto:ada@example.org.")
    servers = [one for one in permissions if one.scheme in _MAIL_SCHEMES]
    if not servers:
        raise InputError("No mail server is allowed here yet. An administrator can allow one.")
    return servers[0]._replace(path=f"/{quote(given.path, safe='')}").geturl()


def _within(given: SplitResult, permission: SplitResult) -> str | None:
    is_webhook = given.scheme in WEBHOOK_SCHEMES
    host = permission.netloc.rpartition("@")[2] or given.netloc
    if (given.scheme, given.netloc.lower()) != (permission.scheme, host.lower()):
        return None
    if not (permission.netloc or _PLAIN_HOST.fullmatch(host)) or (given.query and not is_webhook):
        return None
    segments = [unquote(one) for one in given.path.split("/")[1:]]
    prefix = [unquote(one) for one in permission.path.split("/")[1:] if one]
    leaves_prefix = any(one in (".", "..") or set(one) & set("/\\;%") for one in segments)
    if leaves_prefix or segments[: len(prefix)] != prefix:
        return None
    path = "".join(f"/{quote(one, safe='@:' if is_webhook else '')}" for one in segments)
    query = "&".join(filter(None, [permission.query, given.query]))
    return f"{given.scheme}://{permission.netloc or host}{path}{'?' * bool(query)}{query}"


def _parsed(url: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        is_plain = url.isprintable() and " " not in url and len(url) <= MAX_URL_CHARS
        if parts.scheme and is_plain and not parts.fragment:
            return parts
    except ValueError:
        pass
    # Nothing is quoted, because any part of it may be a password.
    raise InputError(
        "That is not an address. Give a URL such as https://scheduler.example/hooks/plates, or "
        "mailto:ada@example.org."
    )


def _id(url: str) -> str:
    return hashlib.sha256(without_secrets(url).encode()).hexdigest()[:16]
