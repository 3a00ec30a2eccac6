"""Commands for people, groups and guests."""

from typing import Annotated

from typer import Argument, Option

from evohedra.campaign import Campaign
from evohedra.cli import display
from evohedra.cli.options import Json, Name, Note
from evohedra.client import Client
from evohedra_schemas.roles import GuestRole, MemberRole

Person = Annotated[str, Argument(help="Their mail address, or else a name of one word.")]
GroupName = Annotated[str, Argument(help="The group's name.")]


def add_user(
    client: Client,
    person: Person,
    admin: Annotated[bool, Option("--admin", help="Let them do everything.")] = False,
    note: Note = None,
) -> None:
    """Add a person, or say anew whether they are an administrator."""
    client.add_user(person, admin=admin, note=note)
    print(f"{person} is {'an' if admin else 'known, and is no'} administrator.")


def list_users(client: Client, as_json: Json = False) -> None:
    """List everybody, with their groups."""
    users = client.users()
    if as_json:
        display.as_json(users)
    else:
        rows = [(one.name, "yes" if one.is_admin else "", _roles(one.groups)) for one in users]
        display.table(["name", "administrator", "groups"], rows)


def remove_user(client: Client, person: Person, note: Note = None) -> None:
    """End a person's roles and sign-ins, and all tokens that they have or made, robots' too."""
    client.remove_user(person, note=note)
    print(f"Removed {person}. Tokens that they made for robots or readers have ended too.")


def create_group(client: Client, group: GroupName, note: Note = None) -> None:
    """Make a group."""
    client.create_group(group, note=note)
    print(f"Created the group {group}.")


def list_groups(client: Client, as_json: Json = False) -> None:
    """List your groups, with their members."""
    groups = client.groups()
    if as_json:
        display.as_json(groups)
    else:
        display.table(["group", "members"], [(one.name, _roles(one.members)) for one in groups])


def add_member(
    client: Client,
    group: GroupName,
    person: Person,
    role: Annotated[MemberRole, Option(help="What they may do.")] = "work",
    note: Note = None,
) -> None:
    """Put a person into a group, or give them another role in it."""
    client.add_member(group, person, role, note=note)
    print(f"{person} has the role {role} in {group}.")


def remove_member(client: Client, group: GroupName, person: Person, note: Note = None) -> None:
    """Take a person out of a group."""
    client.remove_member(group, person, note=note)
    print(f"{person} is no longer in {group}.")


def delete_group(client: Client, group: GroupName, note: Note = None) -> None:
    """End a group that has no campaigns."""
    client.delete_group(group, note=note)
    print(f"Deleted the group {group}.")


def share(
    client: Client,
    name: Name,
    person: Annotated[
        str | None, Argument(help="Their mail address. Without it, the guests are listed.")
    ] = None,
    role: Annotated[GuestRole, Option(help="What they may do.")] = "look",
    revoke: Annotated[bool, Option("--revoke", help="End it instead.")] = False,
    note: Note = None,
) -> None:
    """Let someone outside a campaign's group into that one campaign, as a guest."""
    campaign = Campaign(client, name)
    if not person:
        display.refuse_without(revoke, "--revoke", "the guest")
        display.table(["guest", "role"], campaign.guests().items())
    elif revoke:
        campaign.share(person, None, note=note)
        print(f"{person} is no longer a guest in {name}.")
    else:
        campaign.share(person, role, note=note)
        print(f"{person} has the role {role} in {name}.")


def _roles(roles: dict[str, MemberRole]) -> str:
    return ", ".join(f"{name} ({role})" for name, role in roles.items())
