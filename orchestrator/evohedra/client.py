"""The Python API for a whole store or server: its list of campaigns, its people and its backup."""

import os
from datetime import datetime
from pathlib import Path
from types import TracebackType
from typing import Literal, Self

from evohedra.api import accounts, backups, campaigns, notifications, sheet_files
from evohedra.api.calling import Operations, connect
from evohedra.api.listing import Listing
from evohedra.api.local import Location
from evohedra.runners.base import Runner
from evohedra.state import backup
from evohedra_schemas.errors import using_file
from evohedra_schemas.explain import validated
from evohedra_schemas.history import HistoryEntry, HistoryFilter
from evohedra_schemas.http import Restored, Summary
from evohedra_schemas.people import PERSONAL_TOKEN_DAYS, Group, TokenInfo, User
from evohedra_schemas.records import CampaignState
from evohedra_schemas.roles import MemberRole


class Client:
    """A connection to a store or a server. Give it as the `store` of campaigns to share it.

    On a server, a method raises `AccessError` if you may not call it. Whoever has the store itself
    may do everything. Each method that changes something takes a `note` for the history.

    Args:
        store: An SQLite file, a `mongodb://` URL or a server's `https://` URL. By default it is
            `EVOHEDRA_STORE`, or else `EVOHEDRA_URL`, or else `evohedra.db`.
        broker: The `redis://` URL of a farm. A server uses its own.
        token: Your token for a server. By default it is `EVOHEDRA_TOKEN`.
        ca_file: The certificate of whoever signed the server's. By default it is
            `EVOHEDRA_CA_FILE`, or else the public authorities are trusted.

    Example:
        >>> with Client("lab.db") as lab:
        ...     lab.create_group("catalysis")
        ...     lab.add_member("catalysis", "ada@example.org", "manage")
        ...     [one.name for one in lab.campaigns()], lab.groups()[0].members
        (['coupling'], {'ada@example.org': 'manage'})
    """

    def __init__(
        self,
        store: Location = None,
        broker: str | Runner | None = None,
        *,
        token: str | None = None,
        ca_file: str | os.PathLike[str] | None = None,
    ) -> None:
        self.connection = connect(store, broker, token, Path(ca_file) if ca_file else None)
        """:meta private:"""
        self.operation = Operations(self.connection)
        """:meta private:"""

    @property
    def location(self) -> str:
        """Where the campaigns are, fit to be shown: without a password."""
        return self.connection.location

    def campaigns(
        self,
        search: str = "",
        state: CampaignState | Literal["deleted"] | None = None,
        group: str | None = None,
    ) -> list[Summary]:
        """Lists the campaigns that you can see, by name.

        `search` has words that the full name must have. Archived and deleted campaigns are listed
        only if you ask for that `state`.
        """
        return list(self.operation(campaigns.list_)(search, state, group).campaigns)

    def undelete(self, name: str, *, note: str | None = None) -> None:
        """Brings back the campaign of this name that was deleted last, within 30 days."""
        self.operation(campaigns.undelete, note)(name)

    def dump(self, path: str | os.PathLike[str]) -> None:
        """Writes the whole store to one file, also while it is in use. For an administrator."""
        backup.save(lambda: self.operation(backups.dump_all)().contents, Path(path))

    def restore(
        self,
        path: str | os.PathLike[str],
        name: str | None = None,
        *,
        tokens: bool = False,
        note: str | None = None,
    ) -> Restored:
        """Puts a dump into the store. It never overwrites a campaign.

        One campaign may get another `name`, or a group as `GROUP:NAME`. Its tokens and its
        notifications work again only with `tokens`. A dump of a whole store needs an empty one.
        """
        with using_file(path):
            file = Path(path).open("rb")  # noqa: SIM115
        with file:
            return self.operation(backups.restore, note)(file, str(path), name, tokens)

    def history(
        self,
        *,
        who: str | None = None,
        action: str | None = None,
        id: str | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        last: int | None = None,
        path: str | os.PathLike[str] | None = None,
    ) -> Listing[HistoryEntry]:
        """As `Campaign.history`, for the people, groups and tokens that you have a say in."""
        wanted = validated(
            HistoryFilter,
            {"who": who, "action": action, "id": id, "since": since, "until": until, "last": last},
        )
        entries = Listing(self.operation(accounts.store_history)(wanted).entries)
        if path:
            sheet_files.write_history(entries, Path(path))
        return entries

    def users(self) -> list[User]:
        """Lists everybody whom the store knows. For an administrator."""
        return self.operation(accounts.users)()

    def add_user(self, user: str, *, admin: bool = False, note: str | None = None) -> None:
        """Adds a person by their mail address, or says anew whether they are an administrator."""
        self.operation(accounts.add_user, note)(user, admin)

    def remove_user(self, user: str, *, note: str | None = None) -> None:
        """Ends all of a person's roles, tokens and sign-ins. For an administrator."""
        self.operation(accounts.remove_user, note)(user)

    def groups(self) -> list[Group]:
        """Lists your groups with their members. An administrator gets all."""
        return self.operation(accounts.groups)()

    def create_group(self, group: str, *, note: str | None = None) -> None:
        """Makes a group that has no members yet. For an administrator."""
        self.operation(accounts.create_group, note)(group)

    def delete_group(self, group: str, *, note: str | None = None) -> None:
        """Ends a group that has no campaigns. For an administrator."""
        self.operation(accounts.delete_group, note)(group)

    def add_member(
        self, group: str, user: str, role: MemberRole = "work", *, note: str | None = None
    ) -> None:
        """Gives a person the role `look`, `work` or `manage` in a group that you manage."""
        self.operation(accounts.set_member, note)(group, user, role)

    def remove_member(self, group: str, user: str, *, note: str | None = None) -> None:
        """Takes a person out of a group that you manage."""
        self.operation(accounts.set_member, note)(group, user, None)

    def tokens(self) -> list[TokenInfo]:
        """Lists your personal tokens, and those for the metrics of groups that you manage."""
        return self.operation(accounts.store_tokens)()

    def issue_token(
        self,
        label: str,
        days: float = PERSONAL_TOKEN_DAYS,
        *,
        user: str | None = None,
        note: str | None = None,
    ) -> str:
        """Gives a personal token, only this once. An administrator may name another `user`."""
        return self.operation(accounts.issue_personal_token, note)(label, days, user).token

    def revoke_token(self, label: str, *, user: str | None = None, note: str | None = None) -> None:
        """Makes a personal token useless. An administrator may name another `user`."""
        self.operation(accounts.revoke_personal_token, note)(label, user)

    def issue_metrics_token(
        self,
        label: str,
        group: str | None = None,
        days: float | None = None,
        *,
        note: str | None = None,
    ) -> str:
        """Gives a token that can only read the metrics: of one group, or of the whole server."""
        return self.operation(accounts.issue_metrics_token, note)(label, group, days).token

    def revoke_metrics_token(
        self, label: str, group: str | None = None, *, note: str | None = None
    ) -> None:
        """Makes such a token useless."""
        self.operation(accounts.revoke_metrics_token, note)(label, group)

    def allowed_addresses(self) -> list[str]:
        """Lists where members may have notifications sent."""
        return self.operation(notifications.allowed_addresses)()

    def allow(self, url: str, *, note: str | None = None) -> None:
        """Lets members notify this address and those under it. For an administrator."""
        self.operation(notifications.allow, note)(url)

    def disallow(self, url: str, *, note: str | None = None) -> None:
        """Takes that back, also for the subscriptions that exist."""
        self.operation(notifications.disallow, note)(url)

    def close(self) -> None:
        """Closes the connections. A `with` statement does it for you."""
        self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self.close()
