"""Reads a broker's URL once, so that redis-py, Celery and Flower all connect in the same way."""

import re
import ssl
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from evohedra_schemas.errors import InputError

_TLS_FILES = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_TLS_OPTIONS = (*_TLS_FILES, "ssl_cert_reqs", "ssl_check_hostname")
_OPTIONS = ("db", "username", "password", *_TLS_OPTIONS)
_ASKS_FOR_CHECKS = ("required", "cert_required", "true")


@dataclass(frozen=True)
class BrokerAddress:
    url: str = field(repr=False)
    """Percent-encoded and with no options, which every client reads alike."""
    tls: dict[str, Any]
    """The TLS arguments of redis-py. Empty for a plain connection."""

    @classmethod
    def parse(cls, text: str) -> "BrokerAddress":
        """Raises InputError. It quotes nothing, since any part of the text may be a password."""
        try:
            url, options = _normalise(text.strip())
        except ValueError:
            raise InputError(
                "The broker is not a valid redis:// URL. Write redis://:PASSWORD@HOST:PORT/0, or "
                "rediss:// for TLS, and percent-encode the password. "
                f"Its options are db, username, password, {', '.join(_TLS_FILES)}."
            ) from None
        if url.startswith("rediss://"):
            return cls(url, _tls_arguments(options))
        if options.keys() & _TLS_OPTIONS:
            raise InputError("The broker's URL has TLS options. Begin it with rediss://.")
        return cls(url, {})

    @property
    def location(self) -> str:
        """Fit to be shown."""
        return re.sub("//.*@", "//", self.url)

    def without_password(self, text: str) -> str:
        password = urlsplit(self.url).password
        return text.replace(unquote(password), "**") if password else text


def _normalise(text: str) -> tuple[str, dict[str, str]]:
    parts = urlsplit(text)
    options = dict(parse_qsl(parts.query, strict_parsing=True))
    database = options.get("db") or parts.path.strip("/") or "0"
    host = parts.hostname or "localhost"
    if not (
        text.lower().startswith(("redis://", "rediss://"))
        and re.fullmatch(r"[\w.:-]+", host)
        and (parts.hostname or parts.port is None)  # Or else the port may be a password.
        and re.fullmatch("/?[0-9]*/?", parts.path)
        and re.fullmatch("[0-9]+", database)
        and options.keys() <= set(_OPTIONS)
        and not parts.fragment
    ):
        raise ValueError
    username = quote(unquote(parts.username or "") or options.get("username", ""), safe="")
    password = quote(unquote(parts.password or "") or options.get("password", ""), safe="")
    login = f"{username}:{password}@" if username or password else ""
    host = f"[{host}]" if ":" in host else host
    return f"{parts.scheme}://{login}{host}:{parts.port or 6379}/{database}", options


def _tls_arguments(options: dict[str, str]) -> dict[str, Any]:
    for name in ("ssl_cert_reqs", "ssl_check_hostname"):
        if options.get(name, "true").lower() not in _ASKS_FOR_CHECKS:
            raise InputError(
                f"The broker's certificate and host name are always checked. Remove {name}, and "
                "trust a certificate of your own with ?ssl_ca_certs=FILE."
            )
    files = {name: options[name] for name in _TLS_FILES if name in options}
    return {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True, **files}
