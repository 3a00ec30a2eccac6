"""Operations that dump and restore one campaign, or a whole store."""

from typing import Annotated, BinaryIO

from pydantic import Field

from evohedra.accounts import people
from evohedra.accounts.callers import Caller
from evohedra.api.base import Context, Download, admins, on_campaign, on_store
from evohedra.state import backup
from evohedra_schemas.base import Label
from evohedra_schemas.errors import AccessError, InputError
from evohedra_schemas.http import MAX_DUMP_BYTES, Restored
from evohedra_schemas.names import checked_name
from evohedra_schemas.roles import MANAGE


def managers(caller: Caller) -> bool:
    return caller.is_admin or bool(caller.groups(MANAGE))


@on_campaign("GET", "/dump", MANAGE, is_costly=True)
def dump(context: Context) -> Download:
    """The whole campaign in one file."""
    return Download(f"{context.repository.name}.dump", backup.of_campaign(context.repository))


@on_store("GET", "/dump", admins)
def dump_all(context: Context) -> Download:
    """Every campaign, with the people, the groups and the history, in one file."""
    return Download("evohedra.dump", backup.of_store(context.database))


@on_store(
    "POST", "/restore", managers,
    status=201, makes_store=True, is_costly=True, max_bytes=MAX_DUMP_BYTES,
)  # fmt: skip
def restore(
    context: Context,
    body: BinaryIO,
    file: Annotated[str, Field(max_length=4096, description="What messages call it.")] = "the dump",
    to: Annotated[Label | None, Field(description="Another name, or GROUP:NAME.")] = None,
    tokens: Annotated[bool, Field(description="Keep its tokens and subscriptions.")] = False,
) -> Restored:
    """Puts the dump in the body into the store. It never overwrites a campaign."""
    caller = context.caller
    dump = backup.verified(body, file)
    database = context.database
    if (dump.is_of_store or tokens) and not caller.is_admin:
        raise AccessError("Only an administrator may restore a whole store, or tokens.")
    if dump.is_of_store and to:
        raise InputError(f"{file} is of a whole store, whose campaigns keep their names.")
    if dump.is_of_store:
        restored = backup.restore_store(database, dump)
    else:
        (campaign,) = dump.campaigns
        named, _, name = (to or campaign.name).rpartition(":")
        own = [one.name for one in people.groups(database, caller)]
        if not named and campaign.group in own and caller.may_in_group(MANAGE, campaign.group):
            named = str(campaign.group)
        if group := people.group_for_campaign(database, caller, named):
            people.require_group(database, caller, group, MANAGE)
        restored = backup.restore_campaign(database, dump, group, checked_name(name), tokens)
    for name in restored.campaigns:
        context.host.changed(database.find(name).key)
    return restored
