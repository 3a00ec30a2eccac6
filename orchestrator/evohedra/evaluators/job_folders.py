"""The folder in which a simulator does one job: what goes into it, and what comes out."""

import itertools
import json
import shlex
from dataclasses import dataclass
from pathlib import Path

from evohedra.evaluators import outputs, placeholders, shell
from evohedra.evaluators.backends import Evaluation, job_environment
from evohedra.evaluators.placeholders import Values
from evohedra.evaluators.templates import Template
from evohedra_schemas.errors import EvaluatorError, InputError, located
from evohedra_schemas.exchange import OpenJob
from evohedra_schemas.explain import suggest
from evohedra_schemas.http import Interface
from evohedra_schemas.simulators import Simulator

MAX_COMPLAINT_CHARS = 1500


@dataclass(frozen=True)
class JobFolder:
    path: Path

    @property
    def own(self) -> Path:
        """Has Evohedra's own files, out of the simulator's way."""
        return self.path / ".evohedra"

    @property
    def input(self) -> Path:
        return self.own / "input.json"

    @property
    def command(self) -> Path:
        return self.own / "command.sh"

    @property
    def stdout(self) -> Path:
        return self.path / "stdout.log"

    @property
    def stderr(self) -> Path:
        return self.path / "stderr.log"

    @property
    def scheduler_log(self) -> Path:
        return self.path / "scheduler.log"

    def write_input(self, job: OpenJob) -> None:
        self.own.mkdir(exist_ok=True)
        self.input.write_text(json.dumps(job.inputs) + "\n")

    def logs(self) -> dict[str, Path]:
        paths = (self.stdout, self.stderr, self.scheduler_log)
        return {path.name: path for path in paths if path.is_file() and path.stat().st_size}

    def require_success(self, exit_code: int) -> None:
        if exit_code:
            complaint = outputs.tail(self.stderr) or outputs.tail(self.stdout)
            text = f"exit code {exit_code}: {complaint[-MAX_COMPLAINT_CHARS:]}"
            raise EvaluatorError(text.rstrip(": "))


class JobFolders:
    """Makes and reads the folders of one simulator. Refuses one that does not fit the problem."""

    def __init__(self, simulator: Simulator, interface: Interface) -> None:
        self._simulator = simulator
        self._objectives = interface.objectives
        self.workdir = Path(simulator.workdir).resolve()
        template = simulator.template
        if template and self.workdir.is_relative_to(Path(template).resolve()):
            raise InputError(
                f"The jobs' folders would be made inside the template {template}. "
                "Put the template's files into a folder of their own."
            )
        self._template = Template(Path(template)) if template else None
        self._check_results()
        self.unused = self._unused_inputs(interface)
        """The inputs that the simulator is only given on its standard input."""

    def create(self, job: OpenJob) -> JobFolder:
        """A job that is run again gets a new folder, so nothing old can pass for its result."""
        values = _values(job)
        with located(self.workdir):
            self.workdir.mkdir(parents=True, exist_ok=True)
            folder = self._new_folder(job.id)
        if self._template:
            self._template.fill(folder.path, values)
        with located("the command"):
            folder.write_input(job)
            lines = [
                "set -e",
                'cd "${0%/*}/.."',  # On Windows, each bash spells a whole path in its own way.
                *(
                    f"export {name}={shlex.quote(one)}"
                    for name, one in job_environment(job).items()
                ),
                placeholders.in_command(self._simulator.command, values),
            ]
            folder.command.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")
            if results := self._results(job, folder):  # One from a trial run in the template.
                results.unlink(missing_ok=True)
        return folder

    def evaluation(self, job: OpenJob, folder: JobFolder, exit_code: int) -> Evaluation:
        logs = [folder.stdout, folder.stderr]
        try:
            folder.require_success(exit_code)
            results = self._results(job, folder)
            answer = outputs.read(self._simulator, self._objectives, results, logs)
        except (EvaluatorError, OSError) as error:
            return self.failure(job, folder, str(error))
        return Evaluation(answer, files=self._kept(job, folder))

    def failure(
        self, job: OpenJob, folder: JobFolder, error: str, instrument_fault: bool = False
    ) -> Evaluation:
        files = self._kept(job, folder)
        return Evaluation(error=error, instrument_fault=instrument_fault, files=files)

    def _check_results(self) -> None:
        simulator = self._simulator
        if simulator.patterns and (simulator.names or simulator.last_row):
            raise InputError("names and last_row are for JSON and CSV. Remove them, or patterns.")
        if simulator.patterns and not simulator.patterns.keys() & set(self._objectives):
            first = self._objectives[0]
            hint = suggest(first, simulator.patterns)
            raise InputError(f"patterns: there is none for the objective {first!r}.{hint}")
        for name in simulator.names.keys() - set(self._objectives):
            if hint := suggest(name, set(self._objectives) - simulator.names.keys()):
                raise InputError(f"names: {name!r} is not an objective.{hint}")

    def _unused_inputs(self, interface: Interface) -> list[str]:
        # A label that is no plain word is refused in the most places, so it stands for the others.
        example: Values = {
            "id": interface.name,
            **{
                name: min(labels, key=shell.is_plain_word) if labels else 1.0
                for name, labels in interface.inputs.items()
            },
        }
        used = self._template.check(example, interface.inputs) if self._template else set()
        for place, text, fill in (
            ("command", self._simulator.command, placeholders.in_command),
            ("results", self._simulator.results or "", placeholders.in_path),
        ):
            with located(place):
                fill(text, example)
                used.update(placeholders.names_in(text.encode(), example))
        return [name for name in interface.variables if name not in used]

    def _new_folder(self, id: str) -> JobFolder:
        names = itertools.chain([id], (f"{id}.{number}" for number in itertools.count(2)))
        while True:
            path = self.workdir / next(names)
            try:
                path.mkdir()
            except FileExistsError:
                continue
            return JobFolder(path)

    def _results(self, job: OpenJob, folder: JobFolder) -> Path | None:
        name = self._simulator.results
        return folder.path / placeholders.in_path(name, _values(job)) if name else None

    def _kept(self, job: OpenJob, folder: JobFolder) -> dict[str, Path]:
        """A link that leads out of the folder is not followed."""
        paths = [path for pattern in self._simulator.keep for path in folder.path.glob(pattern)]
        paths += filter(None, [self._results(job, folder)])
        logs = {folder.stdout, folder.stderr, folder.scheduler_log}
        return folder.logs() | {
            path.relative_to(folder.path).as_posix(): path
            for path in sorted(set(paths) - logs)
            if path.is_file()
            and path.resolve().is_relative_to(folder.path)
            and not path.is_relative_to(folder.own)
        }


def _values(job: OpenJob) -> Values:
    return {"id": job.id, **job.inputs, **job.derived}
