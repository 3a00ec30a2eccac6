"""What an operation is, who may call it, and how it is carried out."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import (
    Any,
    Concatenate,
    Generic,
    Literal,
    ParamSpec,
    Protocol,
    TypedDict,
    TypeVar,
    Unpack,
)

from evohedra.accounts import people
from evohedra.accounts.callers import Caller
from evohedra.runners.base import Runner
from evohedra.state import logs
from evohedra.state.database import Database
from evohedra.state.repository import Repository
from evohedra_schemas.errors import AccessError, ConflictError, NotFoundError
from evohedra_schemas.names import full_name
from evohedra_schemas.records import CampaignRecord
from evohedra_schemas.roles import LOOK, MANAGE, Roles

P = ParamSpec("P")
R = TypeVar("R")
Method = Literal["GET", "POST", "PUT", "DELETE"]
Audience = Callable[[Caller], bool]

CAMPAIGN_PATH = "/v1/campaigns/{name}"


class Host(Protocol):
    """Where operations are carried out: in a server, or in the program that has the store open."""

    @property
    def database(self) -> Database: ...
    @property
    def runner(self) -> Runner: ...

    def repository(self, key: str) -> Repository:
        """The same one each time, since it keeps what it has read."""

    def await_batch(self, key: str) -> None:
        """Returns once no generation is due."""

    def prediction_runner(self) -> Runner: ...

    def changed(self, key: str) -> None:
        """Hears that an operation may have changed this campaign."""


@dataclass(frozen=True)
class Context:
    host: Host
    caller: Caller
    admitted_to: CampaignRecord | None = None
    """The campaign as it was when the caller was let in. None for an operation on the store."""
    note: str | None = None

    @property
    def database(self) -> Database:
        return self.host.database

    @property
    def campaign(self) -> CampaignRecord:
        assert self.admitted_to, "the operation is not on a campaign"
        return self.admitted_to

    @property
    def repository(self) -> Repository:
        return self.host.repository(self.campaign.key)

    def advance(self) -> None:
        self.host.await_batch(self.repository.key)

    def may_change(self, roles: Roles) -> bool:
        return self.campaign.state != "archived" and self.caller.may(roles, self.campaign)


@dataclass(frozen=True)
class Download:
    """An answer that is a file."""

    name: str
    contents: Iterable[bytes]
    media_type: str = "application/octet-stream"
    size: int | None = None


class Options(TypedDict, total=False):
    action: str
    changes: bool
    while_archived: bool
    makes_store: bool
    is_costly: bool
    has_secret: bool
    max_bytes: int
    status: int


@dataclass(frozen=True)
class Operation(Generic[P, R]):
    function: Callable[Concatenate[Context, P], R]
    method: Method
    path: str
    allowed: Roles | Audience
    """The roles in the campaign of its path, or else a test of the caller."""
    action: str
    """What the history calls it."""
    changes: bool
    while_archived: bool = False
    """Whether it may change an archived campaign."""
    makes_store: bool = False
    is_costly: bool = False
    """Whether a server limits how often one caller has it."""
    has_secret: bool = False
    """Whether its answer must never be stored."""
    max_bytes: int | None = None
    status: int = 200

    @property
    def is_on_campaign(self) -> bool:
        return isinstance(self.allowed, frozenset)


OPERATIONS: list[Operation[..., Any]] = []
"""Those of the modules that have been imported, in the order of their routes."""


def on_campaign(
    method: Method, path: str, roles: Roles, **options: Unpack[Options]
) -> "_Decorator":
    return _Decorator(method, CAMPAIGN_PATH + path, roles, options)


def on_store(method: Method, path: str, who: Audience, **options: Unpack[Options]) -> "_Decorator":
    return _Decorator(method, f"/v1{path}", who, options)


def admins(caller: Caller) -> bool:
    return caller.is_admin


def persons(caller: Caller) -> bool:
    return caller.is_person


def viewers(caller: Caller) -> bool:
    """Also those who have a token to look at one campaign."""
    return caller.is_person or "look" in caller.roles.values()


@dataclass(frozen=True)
class _Decorator:
    method: Method
    path: str
    allowed: Roles | Audience
    options: Options

    def __call__(self, function: Callable[Concatenate[Context, P], R]) -> Operation[P, R]:
        action = function.__name__.strip("_").replace("_", " ")
        options: Options = {"action": action, "changes": self.method != "GET", **self.options}
        operation = Operation(function, self.method, self.path, self.allowed, **options)
        OPERATIONS.append(operation)
        return operation


def admitted(host: Host, caller: Caller, allowed: Roles | Audience, name: str | None) -> Context:
    """Lets the caller in, or raises. `name` is that of the campaign, if there is one."""
    if not isinstance(allowed, frozenset):
        if not allowed(caller):
            raise _token_refusal(caller) or AccessError("Only an administrator may do this.")
        return Context(host, caller)
    assert name is not None
    campaign = find(host, caller, name)
    if not caller.may(allowed, campaign):
        raise _token_refusal(caller) or people.refusal(allowed, campaign.name)
    return Context(host, caller, campaign)


def find(host: Host, caller: Caller, name: str) -> CampaignRecord:
    """By its name, or by @ and its key. One that the caller cannot see is the same as none."""
    if key := caller.only_campaign:
        campaign = host.repository(key).campaign()
        if caller.maker and not caller.maker.may(MANAGE, campaign):
            raise AccessError(
                f"This token was made by {caller.maker.name}, who no longer manages its campaign. "
                "Ask a manager for a new one."
            )
        # A robot goes on after a rename.
        names = [campaign.name, *campaign.earlier_names]
        if name in (f"@{key}", *names, *(full_name(campaign.group, one) for one in names)):
            return campaign
    if refusal := _token_refusal(caller):
        raise refusal
    if not name.startswith("@"):
        # One that has been shared with the caller must not take the name of their own group's.
        own = [one for one in host.database.named(name) if caller.may_in_group(LOOK, one.group)]
        heading = own[0] if len(own) == 1 else host.database.find(name, caller.sees)
        return host.repository(heading.key).campaign()
    try:
        campaign = host.repository(name[1:]).campaign()
        if caller.sees(campaign):
            return campaign
    except NotFoundError:
        pass
    raise NotFoundError("The campaign has been deleted, or you may no longer see it.")


def perform(operation: Operation[..., R], context: Context, arguments: Mapping[str, Any]) -> R:
    to_change = context.admitted_to if operation.changes else None
    if to_change and to_change.state == "archived" and not operation.while_archived:
        raise ConflictError(f"{to_change.name} is archived. Take it out of the archive first.")
    with logs.acting(logs.Act(context.caller.name, operation.action, context.note)):
        answer = operation.function(context, **arguments)
    if to_change:
        context.host.changed(to_change.key)
    return answer


def _token_refusal(caller: Caller) -> AccessError | None:
    """Says what the token of a robot, a reader or Prometheus is for. None for a person."""
    if caller.is_person or not caller.token:
        return None
    purposes = {"evaluator": "lease and report for its campaign", "reader": "look at its campaign"}
    return AccessError(
        f"This token can only {purposes.get(caller.token.role, 'read the metrics')}."
    )
