"""Commands that look after a store: its list of campaigns, its history and its backups."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from evohedra.campaign import Campaign
from evohedra.cli import display
from evohedra.cli.options import Json, Note
from evohedra.client import Client
from evohedra_schemas import wording
from evohedra_schemas.errors import InputError
from evohedra_schemas.history import HistoryEntry
from evohedra_schemas.records import CampaignState

SHOWN_CHANGES = 50
State = Literal[CampaignState, "deleted"]


def list_(
    client: Client,
    search: Annotated[
        list[str] | None, Argument(help="Words that the name or its group must have.")
    ] = None,
    state: Annotated[
        State | None, Option(help="Only those in this state.", show_default="all in use")
    ] = None,
    group: Annotated[str | None, Option(help="Only those of this group.")] = None,
    as_json: Json = False,
) -> None:
    """List the campaigns that you can see."""
    found = client.campaigns(" ".join(search or ()), state, group)
    if as_json:
        display.as_json(found)
    else:
        rows = [(one.full_name, one.state, one.generation) for one in found]
        display.table(["name", "state", "generation"], rows)


def history(
    client: Client,
    name: Annotated[
        str | None,
        Argument(help="A campaign. Without it, the changes of people, groups and tokens."),
    ] = None,
    who: Annotated[
        str | None, Option(help="Only those of someone with this in their name.")
    ] = None,
    action: Annotated[
        str | None, Option(help="Only those of this action, such as `correct`.")
    ] = None,
    id: Annotated[str | None, Option(help="Only those of this job or row.")] = None,
    since: Annotated[
        str | None, Option(help="From this UTC date or time on, as 2027-03-01.")
    ] = None,
    until: Annotated[str | None, Option(help="Before this date or time.")] = None,
    last: Annotated[
        int | None,
        Option(
            min=1, help="Only so many of the newest.", show_default="50, but all in a file or JSON"
        ),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A .csv or .xlsx file to write them to.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show who changed what, when and why."""
    limit = last or (None if output or as_json else SHOWN_CHANGES)
    owner = Campaign(client, name) if name else client
    entries = owner.history(
        who=who, action=action, id=id, since=since, until=until, last=limit, path=output
    )
    if as_json:
        display.as_json(entries)
    elif output:
        print(f"Wrote {wording.plural(len(entries), 'change')} to {output}.")
    elif action and not entries:
        actions = sorted({entry.action for entry in owner.history()})
        print(f"No change matches. The actions so far are: {', '.join(actions)}.")
    else:
        display.table(["time (UTC)", "who", "action", "id", "change", "reason"], map(_row, entries))
        if not last and len(entries) == SHOWN_CHANGES:
            print(f"These are the last {SHOWN_CHANGES}. For more, give --last or --output.")


def _row(entry: HistoryEntry) -> tuple[str | None, ...]:
    def value(one: object) -> str:
        return {True: "yes", False: "no"}[one] if isinstance(one, bool) else wording.number(one)

    changes = [
        f"{name}: "
        + (f"{value(entry.before[name])} → " if name in entry.before else "")
        + value(entry.after.get(name, "none"))
        for name in {**entry.before, **entry.after}
    ]
    return (
        f"{entry.time:%F %R}",
        entry.who,
        entry.action,
        entry.id,
        ", ".join(changes),
        entry.reason,
    )


def dump(
    client: Client,
    output: Annotated[Path, Option("--output", "-o", help="The file to write.")],
    name: Annotated[str | None, Argument(help="The campaign's name, or `GROUP:NAME`.")] = None,
    whole_store: Annotated[
        bool, Option("--all", help="Every campaign, with the people, groups and history.")
    ] = False,
) -> None:
    """Write a whole campaign, or a whole store, to one file: as a backup, or to move it."""
    if bool(name) == whole_store:
        raise InputError("Give either the name of a campaign, or --all.")
    (Campaign(client, name) if name else client).dump(output)
    print(f"Wrote {output}.")


def restore(
    client: Client,
    file: Annotated[Path, Argument(help="A file that `dump` wrote.")],
    name: Annotated[
        str | None, Option(help="Another name for the campaign. `GROUP:NAME` also gives its group.")
    ] = None,
    with_tokens: Annotated[
        bool, Option("--tokens", help="Let the campaign's tokens and notifications work here too.")
    ] = False,
    note: Note = None,
) -> None:
    """Put a dump into a store. It never overwrites a campaign."""
    restored = client.restore(file, name, tokens=with_tokens, note=note)
    names = restored.campaigns
    what = names[0] if len(names) == 1 else wording.plural(len(names), "campaign")
    print(f"Restored {what} to {client.location}.")
    if left_out := restored.tokens_left_out:
        print(
            f"Left out: {wording.plural(left_out, 'token')}. Make new ones with `evohedra token`."
        )
