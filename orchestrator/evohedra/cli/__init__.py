"""The command line: the list of commands, and how an error ends one."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from evohedra.cli import (
    artefacts,
    campaigns,
    check,
    corrections,
    demo,
    drafts,
    evaluate,
    explain,
    fit,
    jobs,
    life,
    models,
    notifications,
    people,
    remedies,
    results,
    run,
    serve,
    sheets,
    store,
    tokens,
    workers,
)
from evohedra.cli.connecting import with_client
from evohedra.runners.local import ONE_THREAD
from evohedra_schemas.errors import EvohedraError
from evohedra_worker import redact, reuse_freed_memory

_ALLOCATIONS_PER_COLLECTION = 100_000


class _RedactingGroup(TyperGroup):
    """Hides passwords in usage errors, which quote the argument that was not understood."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except typer.TyperException as error:
            error.message = redact(error.message)
            raise


app = typer.Typer(
    cls=_RedactingGroup,
    help="Find good recipes when every trial is expensive. To see how, try `evohedra demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)
_COMMANDS_BY_HEADING: dict[str, list[Callable[..., None]]] = {
    "Start": [
        demo.demo,
        serve.open_,
        drafts.init,
        check.check,
        drafts.replay,
        campaigns.create,
        run.run,
    ],
    "Plates": [
        sheets.ask,
        sheets.tell,
        jobs.add,
        jobs.replicate,
        jobs.reject,
        jobs.jobs,
        jobs.retry,
    ],
    "Results": [
        results.status,
        results.best,
        results.window,
        results.outlook,
        results.report,
        sheets.export,
        sheets.import_,
        sheets.forget,
        corrections.correct,
        corrections.confirm,
        corrections.exclude,
        corrections.revisions,
        artefacts.attach,
        artefacts.fetch,
        artefacts.detach,
    ],
    "Models": [models.models, fit.fit, explain.screen, explain.rules],
    "Steer": [
        campaigns.update,
        campaigns.extend,
        campaigns.pause,
        campaigns.resume,
        campaigns.cancel,
        notifications.notify,
    ],
    "Store": [
        store.list_,
        store.history,
        life.rename,
        life.copy,
        life.archive,
        life.delete,
        store.dump,
        store.restore,
    ],
    "Farm": [serve.serve, workers.worker, workers.workers, workers.flower, evaluate.evaluate],
    "People": [people.share, tokens.token, tokens.metrics_token, notifications.allow],
}
_SUBCOMMANDS: dict[tuple[str, str], dict[str, Callable[..., None]]] = {
    ("user", "Add, list and remove people, and make your personal tokens."): {
        "add": people.add_user,
        "list": people.list_users,
        "remove": people.remove_user,
        "token": tokens.personal_token,
    },
    ("group", "Make groups, and say who is in them."): {
        "create": people.create_group,
        "list": people.list_groups,
        "add": people.add_member,
        "remove": people.remove_member,
        "delete": people.delete_group,
    },
}
for heading, commands in _COMMANDS_BY_HEADING.items():
    for command in commands:
        name = command.__name__.removesuffix("_").replace("_", "-")
        app.command(name, rich_help_panel=heading)(with_client(command))
for (name, about), subcommands in _SUBCOMMANDS.items():
    app.add_typer(
        group := typer.Typer(no_args_is_help=True), name=name, help=about, rich_help_panel="People"
    )
    for word, command in subcommands.items():
        group.command(word)(with_client(command))


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version  # It is slow to load.

        print(f"Evohedra {version('evohedra')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version)
    ] = False,
) -> None:
    """Its option acts while it is read."""


def main() -> None:
    # Records hold no cycles, and looking for some among them takes a quarter of a command's time.
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    atexit.register(gc.freeze)
    # Before numpy loads, since threads that exist when a worker forks can hang its children. The
    # two commands that start the user's programs must leave those their threads.
    if sys.argv[1:2] not in (["run"], ["evaluate"]):
        os.environ.update(ONE_THREAD)
    if sys.argv[1:2] not in (["serve"], ["open"]):  # A server is mostly idle.
        reuse_freed_memory()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    # As an exception, the signal lets each command close its store and remove its drafts.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        app()
    except EvohedraError as error:
        print(redact(remedies.in_words(error)), file=sys.stderr)
        sys.exit(1)
