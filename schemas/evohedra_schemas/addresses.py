"""What can be told from a URL, and how it is shown without its secrets."""

import ipaddress
from urllib.parse import urlsplit

WEBHOOK_SCHEMES = ("http", "https")


def without_secrets(url: str) -> str:
    """Without a password or options."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def abridged(url: str) -> str:
    """A chat's address is its password, and a webhook's may be."""
    parts = urlsplit(url)
    if parts.scheme == "mailto" and not parts.netloc:
        return url
    host = parts.netloc.rpartition("@")[2] if parts.scheme in WEBHOOK_SCHEMES else ""
    return f"{parts.scheme}://{host}{'/' * bool(host)}..."


def is_loopback(host: str) -> bool:
    """Whether it names this machine."""
    try:
        address = ipaddress.ip_address(host.removeprefix("::ffff:"))
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified
