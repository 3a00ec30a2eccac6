"""A draft is right about each column, or asks."""

import itertools
import os
import pty
import random
import subprocess
import tomllib
from pathlib import Path

import pytest
from openpyxl import Workbook

from evohedra import Problem, Source
from evohedra.drafts import drafting
from helpers import EVOHEDRA, EXAMPLES, NO_MODEL, cli, environment, start, write_csv
from made_tables import kept_aside, tuning_1, tuning_2, tuning_3
from made_tables.marking import marked


def roles(make):
    return {guess.column: guess for guess in marked(make, 0).draft.guesses}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tables", "least"),
    [(tuning_1.TABLES + tuning_2.TABLES + tuning_3.TABLES, 0.98), (kept_aside.TABLES, 0.95)],
    ids=["for tuning", "kept aside"],
)
def test_nearly_all_columns_are_right_or_asked_about(tables, least):
    marks = [marked(make, 0) for make in tables]
    columns = sum(len(one.draft.guesses) for one in marks)
    assert 1 - sum(len(one.wrong) for one in marks) / columns >= least
    assert sum(len(one.asked) for one in marks) <= 3 * len(marks)


@pytest.mark.slow
@pytest.mark.parametrize("make", tuning_1.TABLES)
def test_a_draft_takes_its_own_table_and_gives_a_plate(make):
    marks = marked(make, 0)
    assert marks.wrong == []
    with start(marks.draft.problem | {"search": NO_MODEL}) as campaign:
        assert len(campaign.import_results(marks.source).measured) == marks.draft.rows
        assert campaign.ask() or campaign.status().reason == "exhausted"


def test_a_mixs_name_gives_way_to_its_amounts_and_the_reasons_are_true():
    found = roles(tuning_1.concrete_by_age)
    assert [name for name, one in found.items() if one.role == "variable"] == [
        "OPC",
        "GGBS",
        "Water",
        "SP",
        "Age",
    ]
    assert found["Binder"].reason == "it is OPC + GGBS"
    assert found["w/b"].reason == "it is Water / (OPC + GGBS)"


@pytest.mark.slow
def test_readings_other_names_and_rare_results_are_never_set():
    assert {roles(tuning_1.cell_free_readings)[name].role for name in ("F1", "F2", "F3")} == {
        "result"
    }
    assert roles(tuning_1.coupling_screen)["Ligand CAS"].reason == "it is another name for Ligand"
    assert roles(tuning_1.sparse_characterisation)["Roughness (nm)"].role == "result"


@pytest.mark.slow
def test_labels_that_a_full_table_never_pairs_are_forbidden():
    acids = ["boronic acid", "boronate"]
    design = itertools.product(["Cl", "Br", *acids], ["bromide", *acids], "PQRSTU", [20, 60])
    rows = [
        {"first": first, "second": second, "ligand": ligand, "T": heat, "y": n * 37 % 101 / 3}
        for n, (first, second, ligand, heat) in enumerate(design)
        if (first in acids) != (second in acids)
    ]
    write_csv("table.csv", rows)
    assert "Remove it if that can be made" in cli("init", "table.csv", "--maximize", "y")
    with start(Problem.from_file("problem.toml").model_dump() | {"search": NO_MODEL}) as campaign:
        assert {
            (job.point["first"] in acids) != (job.point["second"] in acids)
            for job in campaign.ask()
        } == {True}


@pytest.mark.slow
def test_a_direction_is_asked_for_and_never_guessed():
    said = cli("init", EXAMPLES / "couplings.csv")
    assert "yield (%) has 8.3; 40.3; 49.8; 34.8. Is this what you want to improve" in said
    assert not any(
        "goal" in one for one in tomllib.loads(Path("problem.toml").read_text())["objectives"]
    )
    assert "none has a goal" in cli("create", "problem.toml", code=1)

    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"\nup\nlow\n" + b"\n" * 5)
    command = [*EVOHEDRA, "init", EXAMPLES / "couplings.csv", "--force"]
    subprocess.run(
        command, stdin=terminal, capture_output=True, env=environment(), check=True, timeout=120
    )
    assert [(one.name, one.goal) for one in Problem.from_file("problem.toml").goals] == [
        ("yield (%)", "minimize")
    ]


def test_per_cent_cells_of_settings_and_results_are_all_read_as_shown():
    book = Workbook()
    book.active.append(["loading", "T", "yield"])
    for n, (loading, heat) in enumerate(itertools.product([0, 0.0025, 0.0075], [20, 40, 60])):
        book.active.append([loading, heat, 0.646 - n * 0.031])
    for cell in [*book.active["A"], *book.active["C"]]:
        cell.number_format = "0.00%"
    book.save("table.xlsx")
    with start(Problem.from_table("table.xlsx", maximize="yield").model_dump()) as campaign:
        campaign.import_results("table.xlsx")
        assert campaign.problem.columns["loading (%)"].bounds == (0, 0.75)
        assert (campaign.rows()[0]["yield"], campaign.rows()[-1]["loading (%)"]) == (64.6, 0.75)


def test_the_header_is_found_with_no_name_to_go_by():
    source = Source("t.csv", b";T;y\n0;1,5;2,5\n1;2,5;3,25\n2;3,5;1,75\n3;1,5;0,5")
    assert [guess.column for guess in drafting.draft(source, {}).guesses] == ["T", "y"]


@pytest.mark.parametrize(
    "line", ["All yields by GC", ",,Second series", "S-99,2026-03-04,SPhos,THF,60,1"]
)
def test_a_footnote_or_an_unfinished_row_does_not_change_the_variables(line):
    text = (EXAMPLES / "couplings.csv").read_text()
    clean, marred = (
        drafting.draft(Source("t.csv", one.encode()), {"yield (%)": "maximize"}).problem
        for one in (text, f"{text}{line}\n")
    )
    assert marred == clean


def _notebook(rng):
    for _ in range(30):
        additive, scale = rng.choice(["none", "LiCl", "TBAB"]), rng.choice([0.1, 0.2, 0.5])
        share, standard = rng.randint(5, 95), rng.randint(9000, 11000)
        yield {
            "additive": additive,
            "amount (mg)": 0 if additive == "none" else rng.choice([2, 4, 8]),
            "T (C)": rng.choice([25, 60, 80]),
            "scale (mmol)": scale,
            "product area": standard * share // 80,
            "standard area": standard,
            "isolated (mg)": round(1.84 * scale * share, 1),
            "y": share,
        }


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_the_readings_behind_a_goal_are_results_and_no_additive_has_no_amount(seed):
    write_csv("table.csv", list(_notebook(random.Random(seed))))
    problem = Problem.from_table("table.csv", maximize="y")
    assert list(problem.columns) == ["additive", "amount (mg)", "T (C)", "scale (mmol)"]
    with start(problem.model_dump() | {"search": NO_MODEL | {"batch": 30}}) as campaign:
        receipt = campaign.import_results("table.csv")
        assert (len(receipt.measured), receipt.notes) == (30, ())
        points = [job.point for job in campaign.ask()]
    assert all((one["additive"] == "none") == (not one.get("amount (mg)")) for one in points)
