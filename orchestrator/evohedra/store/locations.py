"""Tells a store's URL from a file's name, and shows the URL without its secrets."""

import re

from evohedra_schemas.errors import InputError

MONGO_SCHEMES = ("mongodb://", "mongodb+srv://")

_PLAIN_PATH = re.compile(r"\.{0,2}[/\\](?![/\\])|~|[A-Za-z]:[/\\]")
_SIGNS_OF_A_URL = re.compile(
    r"""
    ^\W*[a-z][\w+]+\s*:\s*[/\\]             # a scheme and at least one slash
    | ^\W*(mongo|redis)[\w+]*\s*([:;]|//)   # one of our schemes, with other punctuation
    | :.*@                                  # user:password@host
    | [?&]\w+=                              # an option
    | ^[\w.-]+:\d+(/\w*)?$                  # host:port/database
    """,
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
_MONGO_URL = re.compile(
    r"(?P<scheme>[a-z+]+://)([^/?]*@)?(?P<hosts>[\w.%,:\[\]-]+)(?P<database>/[^@:=&?]*)?(\?.*)?"
)


def looks_like_url(text: str) -> bool:
    """Also true of a URL that is mistyped, which must not become a file's name."""
    return "://" in text or bool(not _PLAIN_PATH.match(text) and _SIGNS_OF_A_URL.search(text))


def mongo_location(url: str) -> str:
    """The scheme, hosts and database of a URL, which hold no secret."""
    if not (parts := _MONGO_URL.fullmatch(url)):
        raise invalid_url()
    return parts["scheme"] + parts["hosts"] + (parts["database"] or "")


def invalid_url() -> InputError:
    # Nothing is quoted, because any part of a mistyped URL may be its password.
    return InputError(
        "The store is not a valid MongoDB URL. Write mongodb://USER:PASSWORD@HOST:PORT/DATABASE, "
        "percent-encode the password, and check any options after the ?. "
        "If it is the name of a file, begin it with ./"
    )
