"""Commands that mend stored results, or show how they were mended."""

import dataclasses
from typing import Annotated

from typer import Argument, Option

from evohedra.campaign import Campaign
from evohedra.cli import display
from evohedra.cli.options import JobId, JobIds, Name, Store
from evohedra.sheets import recipes
from evohedra.sheets.cells import FAULT, UNMAKEABLE, fold
from evohedra.sheets.results import Told
from evohedra_schemas import wording
from evohedra_schemas.exchange import Outcome, Revision
from evohedra_schemas.problem import split_pairs

Note = Annotated[str | None, Option(help="The reason, which is kept in the job's history.")]


def correct(
    name: Name,
    id: JobId,
    values: Annotated[
        list[str],
        Argument(
            help="`NAME=VALUE` for each result or dose to change. "
            "A result may also be `failed` or `unmakeable`."
        ),
    ],
    note: Note = None,
    store: Store = None,
) -> None:
    """Change a stored result. The old one stays in the job's history."""
    with Campaign.open(name, store) as campaign:
        outcome = _corrected_outcome(campaign, id, split_pairs(values, campaign.problem))
        receipt = campaign.tell(outcome, correct=True, note=note)
    if receipt.corrected or receipt.measured or receipt.unmakeable:
        print(f"Corrected {id}.")
    else:
        print(f"{id} already says that.")
    for warning in receipt.warnings:
        print(warning)


def _corrected_outcome(campaign: Campaign, id: str, typed: dict[str, str]) -> Outcome:
    """The job's stored result, with the typed values in place of its own."""
    accepted = [revision for revision in campaign.revisions(id) if revision.state != "conflict"]
    objectives = [objective.name for objective in campaign.problem.measured]
    typed_results = {fold(typed[name]) for name in objectives if name in typed}
    if typed_results == {FAULT}:
        return Outcome(id=id, error="corrected to failed", instrument_fault=True)
    if typed_results == {UNMAKEABLE}:
        return Outcome(id=id, unmakeable=True)

    stored = Told(accepted[-1].values, accepted[-1].bounds)
    doses, told = recipes.read_correction(campaign.problem, typed, stored)
    return Outcome.model_validate(
        {"id": id, "point": doses, "unmakeable": not told.values, **dataclasses.asdict(told)}
    )


def exclude(
    name: Name,
    ids: JobIds,
    note: Note = None,
    undo: Annotated[bool, Option("--undo", help="Let the results count again.")] = False,
    store: Store = None,
) -> None:
    """Set results aside, so that they neither teach the model nor count as best."""
    with Campaign.open(name, store) as campaign:
        campaign.exclude(ids, note, undo)
    verb = "Restored" if undo else "Excluded"
    print(f"{verb} {wording.plural(len(ids), 'result')}.")


def confirm(name: Name, ids: JobIds, note: Note = None, store: Store = None) -> None:
    """Vouch for a result that looks like a slip, or that may have met the target by luck."""
    with Campaign.open(name, store) as campaign:
        campaign.confirm(ids, note)
        print(f"Confirmed {wording.plural(len(ids), 'result')}.")
        display.status(campaign.problem, campaign.status())


def revisions(name: Name, id: JobId, store: Store = None) -> None:
    """Show a job's history: every result and correction that was told for it."""
    with Campaign.open(name, store) as campaign:
        rows = [
            (
                f"{revision.received:%F %R} UTC",
                _kind_of(revision),
                wording.values(revision.values, revision.bounds) or "unmakeable",
                wording.recipe(campaign.problem, revision.point),
                "; ".join(
                    filter(None, [revision.note, wording.pairs(wording.meta(revision.meta))])
                ),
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
