"""Commands that mend stored results, or show how they were mended."""

from typing import Annotated

from typer import Argument, Option

from evohedra.api import campaigns, results
from evohedra.campaign import Campaign
from evohedra.cli import display
from evohedra.cli.options import JobId, JobIds, Name, Note
from evohedra.client import Client
from evohedra_schemas import wording
from evohedra_schemas.pairs import split_pairs
from evohedra_schemas.status import Revision


def correct(
    client: Client,
    name: Name,
    id: JobId,
    values: Annotated[
        list[str],
        Argument(
            help="`NAME=VALUE` for each result or dose to change. "
            "A result may also be `failed` or `unmakeable`, and `NAME=` takes it back."
        ),
    ],
    note: Note = None,
) -> None:
    """Change a stored result. The old one stays in the job's history."""
    campaign = Campaign(client, name)
    typed = split_pairs(
        values, problem := campaign.problem, campaign.operation(campaigns.names)().former
    )
    if not typed.keys() <= problem.columns.keys():
        campaign.revisions(id)  # Refuses a job that has no result to correct.
    receipt = campaign.operation(results.type_result, note)(id, typed)
    if receipt.corrected or receipt.measured or receipt.unmakeable or receipt.noted:
        print(f"Corrected {id}.")
    else:
        print(f"{id} already says that.")
    for warning in receipt.warnings:
        print(warning)


def exclude(
    client: Client,
    name: Name,
    ids: JobIds,
    note: Note = None,
    undo: Annotated[bool, Option("--undo", help="Let the results count again.")] = False,
) -> None:
    """Set results aside, so that they neither teach the model nor count as best."""
    campaign = Campaign(client, name)
    campaign.exclude(ids, note, undo)
    verb = "Restored" if undo else "Excluded"
    print(f"{verb} {wording.plural(len(ids), 'result')}.")


def confirm(client: Client, name: Name, ids: JobIds, note: Note = None) -> None:
    """Vouch for a result that looks like a slip, or that may have met the target by luck."""
    campaign = Campaign(client, name)
    campaign.confirm(ids, note)
    print(f"Confirmed {wording.plural(len(ids), 'result')}.")
    display.status(campaign.problem, campaign.status())


def revisions(client: Client, name: Name, id: JobId) -> None:
    """Show a job's history: every result and correction that was told for it."""
    campaign = Campaign(client, name)
    problem = campaign.problem
    rows = [
        (
            f"{revision.received:%F %R} UTC",
            _kind_of(revision),
            wording.told(revision) or "unmakeable",
            wording.recipe(problem, revision.point),
            "; ".join(filter(None, [revision.note, wording.pairs(wording.meta(revision.meta))])),
        )
        for revision in campaign.revisions(id)
    ]
    display.table(["when", "what", "values", "made", "note"], rows)


def _kind_of(revision: Revision) -> str:
    if revision.retracted:
        return "failed"
    if revision.excluded:
        return "excluded"
    if revision.confirmed:
        return "confirmed"
    return revision.state
