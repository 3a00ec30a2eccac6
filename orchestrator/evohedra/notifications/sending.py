"""Sends one notification: to a webhook by Standard Webhooks, or to people through Apprise.

Neither follows a redirect, which could lead to an address that is not allowed.
"""

import logging
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from evohedra.state.repository import now
from evohedra_schemas.addresses import WEBHOOK_SCHEMES, abridged, is_loopback
from evohedra_schemas.errors import InputError
from evohedra_schemas.notifications import WebhookBody

if TYPE_CHECKING:
    from apprise import Apprise

TIMEOUT_SECONDS = 10


def is_webhook(url: str) -> bool:
    return urlsplit(url).scheme in WEBHOOK_SCHEMES


def check(url: str) -> None:
    if is_webhook(url):
        import httpx

        try:
            is_valid = bool(httpx.URL(url).host)
        except httpx.InvalidURL:
            is_valid = False
    else:
        is_valid = bool(_apprise(url))
    if not is_valid:
        raise InputError(
            f"Nothing can be sent to {abridged(url)}. Give an https:// URL, mailto: and a mail "
            "address, or the Apprise URL of a chat."
        )


def send(url: str, secret: str | None, id: str, body: WebhookBody) -> str | None:
    """Says why it did not arrive, in words that hold no part of the address or its answer."""
    return _post(url, secret, id, body) if secret else _tell_people(url, id, body)


def _post(url: str, secret: str, id: str, body: WebhookBody) -> str | None:
    import httpx
    from standardwebhooks import Webhook

    logging.getLogger("httpx").setLevel(logging.WARNING)  # It quotes the address, a secret.
    text, moment = body.model_dump_json(), now()
    headers = {
        "content-type": "application/json",
        "webhook-id": id,
        "webhook-timestamp": str(int(moment.timestamp())),
        "webhook-signature": Webhook(secret).sign(id, moment, text),
    }
    uses_proxy = not is_loopback(urlsplit(url).hostname or "")
    try:
        with httpx.stream(
            "POST",
            url,
            content=text,
            headers=headers,
            timeout=TIMEOUT_SECONDS,
            trust_env=uses_proxy,
        ) as answer:
            return (
                None if answer.is_success else f"It answered with the status {answer.status_code}."
            )
    except httpx.HTTPError as error:
        return f"It could not be reached ({type(error).__name__})."


def _tell_people(url: str, id: str, body: WebhookBody) -> str | None:
    from apprise import NotifyFormat

    data = body.data
    lines = [data.text, data.url, f"This is the notification {id}."]
    has_arrived = _apprise(url).notify(
        title=f"Evohedra: {data.campaign}",
        body="\n\n".join(filter(None, lines)),
        body_format=NotifyFormat.TEXT,
    )
    return None if has_arrived else "The mail server or chat did not take it."


def _apprise(url: str) -> "Apprise":
    from apprise import Apprise, AppriseAsset

    logging.getLogger("apprise").setLevel(logging.CRITICAL)  # It may quote an address.
    apprise = Apprise(asset=AppriseAsset(app_id="Evohedra", http_redirects=False, async_mode=False))
    if service := Apprise.instantiate(url, asset=apprise.asset):  # `add` would split it at commas.
        apprise.add(service)
    return apprise
