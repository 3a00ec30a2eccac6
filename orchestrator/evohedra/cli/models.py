"""Shows a campaign's models, or pins one."""

from typing import Annotated

from typer import Option

from evohedra.campaign import Campaign
from evohedra.cli import display
from evohedra.cli.options import Json, Name, Note
from evohedra.client import Client
from evohedra_schemas import wording
from evohedra_schemas.findings import ClusterView

MAX_MEMBERS_SHOWN = 8


def models(
    client: Client,
    name: Name,
    pin: Annotated[
        str | None, Option(help="Use this model from the list from now on, such as `'mlp 6'`.")
    ] = None,
    cluster: Annotated[
        int | None, Option(help="Pin the model only for the cluster with this number.")
    ] = None,
    unpin: Annotated[bool, Option("--unpin", help="Let Evohedra choose the model again.")] = False,
    as_json: Json = False,
    note: Note = None,
) -> None:
    """Show how well a campaign's models predict, or choose one yourself.

    It lists the ten best models of each cluster. A cluster is a group of similar results that has
    a model of its own. By default there is one cluster, up to 2,000 results.
    """
    campaign = Campaign(client, name)
    if pin or unpin:
        campaign.pin(pin, cluster, note=note)
        print(f"From the next generation on, {pin or 'nothing'} is pinned.")
        return
    clusters = campaign.models()
    if as_json:
        display.as_json(clusters)
    elif not clusters:
        print("There are no models yet. They are made from the first results, for the next batch.")
    else:
        for view in clusters:
            _print_cluster(view)
        print("The errors are those of predicting results that a model did not learn from.")
        print("The typical error (RMSE) is in the objective's own unit. Lower is better.")


def _print_cluster(view: ClusterView) -> None:
    members = ", ".join(view.members[:MAX_MEMBERS_SHOWN])
    if len(view.members) > MAX_MEMBERS_SHOWN:
        members += f" and {len(view.members) - MAX_MEMBERS_SHOWN:,} more (all with --json)"
    count = wording.plural(len(view.members), "result")
    print(f"Models of {view.objective} in cluster {view.number}, a group of {count}: {members}")
    rows = [
        (ranked.model, ranked.error, ranked.rmse, "in use" if ranked.chosen else "")
        for ranked in view.models
    ]
    display.table(["model", f"ranked by {view.criterion.upper()}", "typical error", ""], rows)
    display.notes(view.notes)
    print()
