"""Commands that show a campaign's results, or mend them."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evohedra.campaign import Campaign
from evohedra.cli import display
from evohedra.cli.options import Broker, Force, JobIds, Json, Name, Output, Store
from evohedra.sheets import imports, rows
from evohedra.sheets.cells import FAULT, UNMAKEABLE, fold
from evohedra.sheets.grid import Source
from evohedra_schemas import wording
from evohedra_schemas.exchange import Best, Outcome
from evohedra_schemas.problem import split_pairs
from evohedra_schemas.records import Measurement

JobId = Annotated[str, Argument(help="A job's id.", show_default=False)]
Note = Annotated[str | None, Option(help="Why, for the record.")]


def status(name: Name, json: Json = False, store: Store = None, broker: Broker = None) -> None:
    """Show where a campaign stands, and its best measured recipe."""
    with Campaign.open(name, store, broker) as campaign:
        if json:
            print(campaign.status().model_dump_json(indent=2))
        else:
            display.status(campaign.problem, campaign.status())


def best(name: Name, json: Json = False, store: Store = None, broker: Broker = None) -> None:
    """Show the best measured recipe or the Pareto front, and the best predicted one."""
    with Campaign.open(name, store, broker) as campaign:
        found = Best(
            measured=campaign.best(),
            predicted=campaign.best_predicted(),
            front=tuple(campaign.front()),
        )
        if json:
            print(found.model_dump_json(indent=2))
            return
        print("Best measured:" if len(found.front) < 2 else "Measured Pareto front:")
        for result in found.front:
            print(
                f"  {wording.result(result)}\n    {wording.recipe(campaign.problem, result.point)}"
            )
        if not found.front:
            print("  Nothing yet that is within the rules and limits.")
        if guess := found.predicted:
            values = (f"{k} = {wording.interval(p)}" for k, p in guess.predicted.items())
            print(f"Best predicted ({guess.id or 'not measured'}):\n  {', '.join(values)}")
            print(f"    {wording.recipe(campaign.problem, guess.point)}")
            if guess.warning:
                print(guess.warning)
        for need in campaign.status().needs:
            print(need)


def report(
    name: Name,
    output: Annotated[Path, Option("--output", "-o")] = Path("report.html"),
    quick: Annotated[bool, Option("--quick", help="Do not wait for the slow analyses.")] = False,
    store: Store = None,
    broker: Broker = None,
) -> None:
    """Write what the campaign found, and whether to trust it, as one HTML file."""
    with Campaign.open(name, store, broker) as campaign, display.waiting("Analysing"):
        campaign.report(output, analyse=not quick)
    print(f"Wrote {output}.")


def export(
    name: Name,
    output: Output = None,
    model_only: Annotated[
        bool, Option("--model-only", help="Add the individuals that ran only on the model.")
    ] = False,
    force: Force = False,
    store: Store = None,
) -> None:
    """Write every job with its result and its prediction."""
    with Campaign.open(name, store) as campaign:
        if output:
            campaign.export(output, model_only, force)
            print(f"Wrote {output}.")
        else:
            display.csv(rows.export(campaign.repository, model_only))


def correct(
    name: Name,
    id: JobId,
    values: Annotated[
        list[str],
        Argument(help="NAME=VALUE for objectives, or for what was dosed. A result may be failed."),
    ],
    note: Note = None,
    store: Store = None,
) -> None:
    """Change a stored result. The old one stays in its history."""
    with Campaign.open(name, store) as campaign:
        outcome = _correction(campaign, id, split_pairs(values, campaign.problem))
        receipt = campaign.tell(outcome, correct=True, note=note)
        changed = receipt.corrected or receipt.measured or receipt.unmakeable
    print(f"Corrected {id}." if changed else f"{id} already says that.")
    for warning in receipt.warnings:
        print(warning)


def _correction(campaign: Campaign, id: str, cells: dict[str, str]) -> Outcome:
    problem = campaign.problem
    old = [one for one in campaign.revisions(id) if one.state != "conflict"][-1]
    names = [objective.name for objective in problem.objectives]
    words = {fold(cells[name]) for name in names if name in cells}
    if words == {FAULT}:
        return Outcome(id=id, error="corrected to failed", instrument_fault=True)
    if words == {UNMAKEABLE}:
        return Outcome(id=id, unmakeable=True)
    (point,) = imports.read_points(problem, Source.typed(cells), names)
    results = old.values | {name: point.pop(name) for name in names if name in point}
    outcome = {"id": id, "values": results, "point": point, "unmakeable": not results}
    return Outcome.model_validate(outcome)


def exclude(
    name: Name,
    ids: JobIds,
    note: Note = None,
    undo: Annotated[bool, Option("--undo", help="Let them count again.")] = False,
    store: Store = None,
) -> None:
    """Keep results from the models and the standings. They stay on record."""
    with Campaign.open(name, store) as campaign:
        campaign.exclude(ids, note, undo)
    print(f"{'Restored' if undo else 'Excluded'} {wording.plural(len(ids), 'result')}.")


def confirm(name: Name, ids: JobIds, note: Note = None, store: Store = None) -> None:
    """Vouch for results that are suspect, or that meet the target and may be noise."""
    with Campaign.open(name, store) as campaign:
        campaign.confirm(ids, note)
        print(f"Confirmed {wording.plural(len(ids), 'result')}.")
        display.status(campaign.problem, campaign.status())


def revisions(name: Name, id: JobId, store: Store = None) -> None:
    """Show all that was ever told of a job."""
    with Campaign.open(name, store) as campaign:
        listed = [
            (
                f"{one.received:%F %R} UTC",
                _kind(one),
                wording.pairs(one.values) or "unmakeable",
                wording.recipe(campaign.problem, one.point),
                one.note,
            )
            for one in campaign.revisions(id)
        ]
    display.table(["when", "what", "values", "made", "note"], listed)


def _kind(revision: Measurement) -> str:
    marks = {
        "failed": revision.retracted,
        "excluded": revision.excluded,
        "confirmed": revision.confirmed,
    }
    return next((word for word, marked in marks.items() if marked), revision.state)
