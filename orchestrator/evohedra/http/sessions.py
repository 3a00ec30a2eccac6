"""Keeps a browser signed in with a signed cookie, which never holds the token itself."""

import hashlib
import secrets
import time
from dataclasses import asdict, dataclass, field

from itsdangerous import BadSignature, URLSafeTimedSerializer
from starlette.requests import Request
from starlette.responses import Response

from evohedra.state.database import Database
from evohedra_schemas.records import SERVER, SignOut

_DAY_SECONDS = 86_400
MAX_AGE_SECONDS = 30 * _DAY_SECONDS
CODE_SECONDS = 600


@dataclass(frozen=True)
class Session:
    campaign: str | None = None
    token_id: str | None = None
    """Which read-only token it was begun with. None for the server's own."""
    id: str = field(default_factory=lambda: secrets.token_urlsafe(16))


class Sessions:
    def __init__(self, token: str, database: Database) -> None:
        self._signer = URLSafeTimedSerializer(token, salt="evohedra pages")
        # Servers on different ports of one host share their cookies, so each names its own.
        self._cookie = f"evohedra-{hashlib.sha256(f'cookie {token}'.encode()).hexdigest()[:6]}"
        self._ended = database.repository(SERVER)
        self._codes: dict[str, float] = {}

    def of(self, request: Request) -> Session | None:
        try:
            cookie = request.cookies.get(self._cookie, "")
            session = Session(**self._signer.loads(cookie, max_age=MAX_AGE_SECONDS))
        except BadSignature:
            return None
        return None if self._ended.one(SignOut, session.id) else session

    def begin(self, session: Session, request: Request, response: Response) -> None:
        response.set_cookie(
            self._cookie,
            self._signer.dumps(asdict(session)),
            max_age=MAX_AGE_SECONDS,
            httponly=True,
            samesite="strict",
            secure=request.url.scheme == "https",
        )

    def end(self, request: Request, response: Response) -> None:
        if session := self.of(request):
            today = int(time.time()) // _DAY_SECONDS
            last_day = today + MAX_AGE_SECONDS // _DAY_SECONDS + 1
            self._ended.insert([SignOut(campaign=SERVER, id=session.id, generation=last_day)])
            expired = [one.id for one in self._ended.find(SignOut) if one.generation < today]
            self._ended.delete(SignOut, expired)
        response.delete_cookie(self._cookie)

    def new_code(self) -> str:
        """A password for one sign-in soon. Unlike the token, it may stand in a link."""
        code = secrets.token_urlsafe(32)
        self._codes[code] = time.monotonic() + CODE_SECONDS
        return code

    def redeem(self, code: str) -> bool:
        return time.monotonic() < self._codes.pop(code, 0)
