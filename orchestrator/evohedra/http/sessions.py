"""Keeps a browser signed in with a signed cookie, which never holds the token itself."""

import hashlib
import secrets
import time
from dataclasses import asdict, dataclass, field
from urllib.parse import urlsplit

from itsdangerous import BadSignature, URLSafeTimedSerializer
from starlette.requests import Request
from starlette.responses import Response

from evohedra.accounts import tokens
from evohedra.accounts.callers import Caller
from evohedra.state.database import Database
from evohedra_schemas.records import SERVER
from evohedra_schemas.server_records import SignOut

_DAY_SECONDS = 86_400
MAX_AGE_SECONDS = 30 * _DAY_SECONDS
PROVIDER_SECONDS = _DAY_SECONDS
"""So that someone whose account the institute has closed is out a day later."""
CODE_SECONDS = 600


@dataclass(frozen=True)
class Session:
    campaign: str | None = None
    token_id: str | None = None
    """Which token it was begun with, unless that was the server's own."""
    user: str | None = None
    """Whom a provider has vouched for."""
    is_owner: bool = False
    """Whether it was begun with the link that `evohedra open` made."""
    id: str = field(default_factory=lambda: secrets.token_urlsafe(16))

    @property
    def seconds(self) -> int:
        return PROVIDER_SECONDS if self.user else MAX_AGE_SECONDS


class Sessions:
    def __init__(self, token: str, database: Database, public_url: str | None) -> None:
        self._signer = URLSafeTimedSerializer(token, salt="evohedra pages")
        # Servers on different ports of one host share their cookies, so each names its own.
        self._cookie = f"evohedra-{hashlib.sha256(f'cookie {token}'.encode()).hexdigest()[:6]}"
        self._path = urlsplit(public_url or "").path or "/"
        self.is_secure = (public_url or "").startswith("https:")
        self._database = database
        self._ended = database.shared
        self._codes: dict[str, float] = {}

    def caller(self, request: Request) -> Caller | None:
        """Roles and tokens are looked up each time, so that taking one away holds at once."""
        session = self._of(request)
        if not session:
            return None
        if session.user:
            return Caller.of_user(self._database, session.user)
        if session.campaign and session.token_id:
            token = tokens.active(self._database.records(session.campaign), session.token_id)
            return Caller.of_token(self._database, token) if token else None
        return Caller.at_the_store() if session.is_owner else Caller.with_server_token()

    def begin(self, session: Session, request: Request, response: Response) -> None:
        response.set_cookie(
            self._cookie,
            self._signer.dumps(asdict(session)),
            max_age=session.seconds,
            path=self._path,
            httponly=True,
            samesite="lax",  # So that a link in a mail works. See `PAGE_HEADER` for the rest.
            secure=self.is_secure or request.url.scheme == "https",
        )

    def end(self, request: Request, response: Response) -> None:
        if session := self._of(request):
            today = int(time.time()) // _DAY_SECONDS
            last_day = today + MAX_AGE_SECONDS // _DAY_SECONDS + 1
            self._ended.insert([SignOut(campaign=SERVER, id=session.id, generation=last_day)])
            expired = [one.id for one in self._ended.find(SignOut) if one.generation < today]
            self._ended.delete(SignOut, expired)
        response.delete_cookie(self._cookie, self._path)

    def new_code(self) -> str:
        """A password for one sign-in soon. Unlike the token, it may stand in a link."""
        code = secrets.token_urlsafe(32)
        self._codes[code] = time.monotonic() + CODE_SECONDS
        return code

    def redeem(self, code: str) -> bool:
        return time.monotonic() < self._codes.pop(code, 0)

    def _of(self, request: Request) -> Session | None:
        cookie = request.cookies.get(self._cookie, "")
        try:
            session = Session(**self._signer.loads(cookie))
            self._signer.loads(cookie, max_age=session.seconds)
        except BadSignature:
            return None
        return None if self._ended.one(SignOut, session.id) else session
