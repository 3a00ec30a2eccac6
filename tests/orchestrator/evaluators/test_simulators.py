"""Simulators that work with files: templates, results, and what is kept of a job."""

import json
import subprocess
from pathlib import Path

import pytest

from evohedra import Campaign, InputError, Simulator
from helpers import (
    EVOHEDRA,
    NO_MODEL,
    category,
    cli,
    environment,
    hill,
    number,
    read_csv,
    save,
    spec,
    start,
    until,
    write_csv,
)

NASTY = ["$(touch ../../hit)", 'it\'s "a" `b`; c', "../up", "Pd(OAc)2 *", "-n", "{{a}}"]


def template(**files):
    Path("case").mkdir()
    for name, text in files.items():
        Path("case", name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return "case"


def outcome_of(**simulator):
    outcomes = []
    with start(spec(budget=1, **NO_MODEL)) as campaign:
        campaign.run(simulator=Simulator(**simulator), on_outcome=outcomes.append)
    return outcomes[0]


@pytest.mark.slow
def test_a_template_gets_the_values_and_all_else_stays_as_it_is():
    files = {
        "in.txt": "µ {a} ${#x} \\{{a}}\r\n{{ a:.2f }} {{n:03d}} {{twice}} {{id}}".encode("latin-1"),
        "mesh.bin": b"\0{{nothing}}",
        "{{n}}.dat": "",
    }
    data = spec([number("a"), number("n", 1, 9, "integer")], budget=2, **NO_MODEL)
    data["derived"] = [{"name": "twice", "formula": "2 * n"}]
    command = 'echo "$EVOHEDRA_JOB_ID" > id.txt; cat > point.json; echo {{a}}'
    with start(data) as campaign:
        campaign.run(simulator=Simulator(template=template(**files), command=command), parallel=2)
        rows = campaign.rows()
    for row in rows:
        folder = Path("evohedra-jobs", row["id"])
        values = f"{row['a']:.2f} {row['n']:03d} {2.0 * row['n']} {row['id']}"
        assert (folder / "in.txt").read_bytes() == b"\xb5 {a} ${#x} {{a}}\r\n" + values.encode()
        assert (folder / "mesh.bin").read_bytes() == files["mesh.bin"]
        assert (folder / f"{row['n']}.dat").exists()
        assert (folder / "id.txt").read_text().strip() == row["id"]
        assert json.loads((folder / "point.json").read_text()) == {"a": row["y"], "n": row["n"]}
    assert len(rows) == 2


@pytest.mark.slow
def test_a_label_stays_text_in_a_command_and_in_a_path():
    command = """printf '%s\\n' {{s}} "{{s}}" '{{s}}' "$(printf %s {{s}})" > seen; echo 1
        cat - /dev/fd/3 >> seen <<A 3<<'B'\n{{s}}\nA\n{{s}}\nB"""
    simulator = Simulator(template=template(**{"{{s}}": "{{s}}"}), command=command)
    with start(spec([category("s", NASTY)], **NO_MODEL)) as campaign:
        campaign.run(simulator=simulator)
        rows = campaign.rows()
    assert {row["s"] for row in rows} == set(NASTY)
    for row in rows:
        folder = Path("evohedra-jobs", row["id"])
        assert (folder / "seen").read_text().splitlines() == [row["s"]] * 6
        assert (folder / row["s"].replace("/", "%2F")).read_text() == row["s"]
    assert not Path("hit").exists()


@pytest.mark.parametrize(
    ("files", "settings", "message"),
    [
        ({"in": "a\n{{ temprature }}"}, {}, "line 2: 'temprature' is not a .*'temperature'"),
        ({"in": "{{s:.2f}}"}, {}, "has no format"),
        ({"in": "{{s}}".encode("utf-16")}, {}, "UTF-16"),
        ({"run.sh": "echo {{s}}"}, {}, "a shell would take"),
        ({}, {"command": "true\nbash -c 'sim {{s}}'"}, "command: line 2: a shell would take"),
        ({}, {"command": "sim {{x}}"}, "command: line 1: 'x'"),
        ({}, {"patterns": {"yy": "(.)"}}, "none for the objective 'y'"),
        ({}, {"patterns": {"y": "y = ."}}, "one pair of parentheses"),
        ({}, {"results": "../other.json"}, "inside the job's folder"),
        ({}, {"template": "."}, "inside the template"),
        ({}, {"template": "absent"}, "not a folder"),
        ({}, {"scheduler": {"type": "slurm", "options": ["--array=1-3"]}}, "not be followed"),
        ({}, {"command": "#SBATCH -a 1-3\nsim", "scheduler": {"type": "slurm"}}, "not be followed"),
        (
            {},
            {"command": "#SBATCH -c {{s}}\nsim", "scheduler": {"type": "slurm"}},
            "no placeholder",
        ),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(files, settings, message):
    save({"command": "touch ../../ran", "template": template(**files), **settings}, "sim.json")
    with start(spec([number("temperature"), category("s", ["THF", *NASTY])])) as campaign:
        with pytest.raises(InputError, match=message):
            campaign.run(simulator=Simulator.from_file("sim.json"))
        assert campaign.status().generation == 0
    assert not Path("evohedra-jobs").exists()


@pytest.mark.slow
def test_a_bad_template_creates_no_campaign():
    save({"command": "true", "template": template(x="{{c}}")}, "sim.json")
    assert "'c' is not a variable" in cli("run", save(spec()), "--simulator", "sim.json", code=1)
    assert not Path("evohedra.db").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "text", "settings"),
    [
        ("r.json", '{"y": 1500}', {}),
        ("r.json", "1500", {}),
        ("r.json", '{"forces": {"drag": 1500}}', {"names": {"y": "forces.drag"}}),
        ("r.csv", "step,y\n3,1.5e3\n", {}),
        ("r.csv", "A title\n\nstep; Y \r\n;N\r\n3;1500,0\r\n\r\n", {}),
        ("r.csv", "steps,3\ny,1500\nt,2\n", {}),
        ("r.csv", "step\tdrag\n1\t2\n2\t1500\n", {"names": {"y": "drag"}, "last_row": True}),
        ("r.txt", "E = 1\r\nE = 1.5D+03\r\n", {"patterns": {"y": r"^E = (.*)$", "t": "t=(.)"}}),
        ("r.txt", "energy\n  1500\n", {"patterns": {"y": r"energy\s+(\S+)"}}),
    ],
)
def test_results_are_read_as_simulators_write_them(name, text, settings):
    folder = template(made=text)
    outcome = outcome_of(template=folder, command=f"cp made {name}", results=name, **settings)
    assert outcome.values == {"y": 1500}, outcome.error


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "settings", "error"),
    [
        ("true", {"results": "old.json"}, "it wrote no file old.json"),
        ("echo { > r.json", {"results": "r.json"}, "r.json is not JSON"),
        ("printf 'y\\n1\\n2\\n' > r.csv", {"results": "r.csv"}, "set last_row"),
        ("printf 'y\\nNaN\\n' > r.csv", {"results": "r.csv"}, "no value for 'y'"),
        ("printf 'y\\n1\\nNaN\\n' > r.csv", {"results": "r.csv", "last_row": True}, "no value"),
        ("echo y=", {"patterns": {"y": r"y=(\d+)"}}, "matches the pattern for y"),
        ("false\necho 1", {}, "exit code 1"),
    ],
)
def test_no_clear_result_is_a_failure(command, settings, error):
    outcome = outcome_of(template=template(**{"old.json": "7"}), command=command, **settings)
    assert error in (outcome.error or "")


@pytest.mark.slow
def test_files_are_kept_also_of_a_failed_job_and_of_each_try():
    Path("secret").write_text("not a job's")
    command = """
        echo "try $RANDOM$RANDOM"; echo plot > a.png; echo raw > b.dat; ln -s ../../secret c.log
        [ -e ../../mended ] || sleep 600
        echo 1
    """
    with start(spec(budget=1, **NO_MODEL)) as campaign:
        assert campaign.run(simulator=Simulator(command=command), timeout=2).failed == 1
        assert [file.name for file in campaign.files("test-g1-001")] == ["a.png", "stdout.log"]
        Path("mended").touch()
        campaign.retry("test-g1-001")
        assert campaign.run(simulator=Simulator(command=command)).evaluated == 1
        names = [path.name for path in campaign.fetch("test-g1-001", "got")]
    assert names == ["a.png", "stdout.2.log", "stdout.log"]
    assert Path("got/stdout.2.log").read_text().endswith("\n1\n")


@pytest.mark.slow
def test_a_plain_command_learns_its_id_and_its_output_is_kept_only_if_it_fails():
    command = 'echo "{{as is}} $EVOHEDRA_JOB_ID"; case $EVOHEDRA_JOB_ID in *1) echo 1;; esac'
    with start(spec(budget=2, **NO_MODEL)) as campaign:
        campaign.run(command=command)
        assert campaign.files("test-g1-001") == []
        (log,) = campaign.fetch("test-g1-002", "got")
    assert log.read_text() == "{{as is}} test-g1-002\n"


@pytest.mark.slow
def test_a_simulator_serves_the_cheap_fidelity_while_a_plate_has_the_exact_one():
    data = spec(budget=4, trigger={"in_flight": 4})
    data["fidelities"] = [{"name": "rough", "cost": 0.1}, {"name": "bench", "cost": 1}]
    command = """test $EVOHEDRA_FIDELITY = rough
        awk 'BEGIN { print 0.1 - ({{a}} - 0.3) ^ 2 - ({{b}} - 0.6) ^ 2 }'"""
    options = ["--simulator", save({"command": command}, "sim.json"), "--fidelity", "rough"]
    start(data, "evohedra.db").close()
    with (
        subprocess.Popen([*EVOHEDRA, "run", "test", *options], env=environment()) as simulator,
        Campaign.open("test") as campaign,
    ):

        def is_due():
            assert simulator.poll() in (None, 0)
            return any(job.fidelity == "bench" for job in campaign.jobs())

        try:
            while until(lambda: is_due() or simulator.poll() == 0) and is_due():
                campaign.write_plate("plate.csv", fidelity="bench")
                assert simulator.poll() is None
                rows = read_csv("plate.csv")
                for row in rows:
                    row["y"] = hill({name: float(row[name]) for name in "ab"})
                write_csv("plate.csv", rows)
                campaign.tell_plate("plate.csv")
        finally:
            simulator.kill()
        status = campaign.status()
        ran = {path.name for path in Path("evohedra-jobs").iterdir()}
        assert ran == {row["id"] for row in campaign.rows() if row["fidelity"] == "rough"}
    assert (status.state, status.failed) == ("finished", 0)
    assert status.evaluated and status.cheaper["rough"]
    assert status.best.values["y"] == pytest.approx(hill(status.best.point))
