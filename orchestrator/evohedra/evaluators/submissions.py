"""One try of a job under a batch scheduler. All that is known of it is in its folder."""

import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from evohedra.evaluators import outputs, schedulers
from evohedra.evaluators.job_folders import JobFolder
from evohedra.evaluators.schedulers import BatchScheduler
from evohedra.state import files
from evohedra_schemas.errors import EvaluatorError

_SCRIPT = """\
#!/usr/bin/env bash
cd {folder} || exit 1
# However often this is submitted, it runs once.
mkdir .evohedra/started || exit 0
{command} < .evohedra/input.json > stdout.log 2> stderr.log
code=$?
echo $code > .evohedra/exit-code.part && mv .evohedra/exit-code.part .evohedra/exit-code
exit $code
"""


@dataclass
class Submission:
    folder: JobFolder
    scheduler: BatchScheduler
    id: str | None = None
    """The scheduler's id, once it is known."""
    missed_polls: int = 0
    """How often in a row it was neither under way nor had an exit code."""

    def __post_init__(self) -> None:
        self.id = self.scheduler.id_in(outputs.tail(self._answer))

    @property
    def has_started(self) -> bool:
        return (self.folder.own / "started").exists()

    @property
    def exit_code(self) -> int | None:
        text = outputs.tail(self.folder.own / "exit-code")
        return int(text) if text.isdigit() else None

    def submit(self, name: str, lock: IO[str]) -> None:
        """The command finishes even if this program is killed, and keeps the next run waiting."""
        script = self.folder.own / "job.sh"
        complaint = self.folder.own / "submit.err"
        command = shlex.join([*self.scheduler.time_limiter(), "bash", ".evohedra/command.sh"])
        text = _SCRIPT.format(folder=shlex.quote(str(self.folder.path)), command=command)
        script.write_text(text, encoding="utf-8")
        script.chmod(0o755)
        submit = self.scheduler.submit_command(name, self.folder, script)
        with self._answer.open("wb") as out, complaint.open("wb") as err:
            # The outer shell holds the lock as its input. What the command leaves running does not.
            code = subprocess.run(
                ["bash", "-c", 'bash -c "$1" < /dev/null; exit $?', "submit", submit],
                stdin=lock,
                stdout=out,
                stderr=err,
                cwd=self.folder.path,
                env=schedulers.environment(),
                start_new_session=True,
            ).returncode
        printed = outputs.tail(self._answer)
        self.id = None if code else self.scheduler.id_in(printed)
        if not self.id:
            self._answer.unlink()
            raise EvaluatorError((outputs.tail(complaint) or printed or "it printed no id")[-1000:])

    def adopt(self, id: str) -> None:
        """The scheduler has it, although its answer was lost."""
        self.id = id
        files.write(self._answer, id.encode())

    @property
    def _answer(self) -> Path:
        return self.folder.own / "submit.out"
