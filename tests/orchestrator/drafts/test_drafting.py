"""Problems drafted from tables."""

import random
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evohedra import InputError, Problem
from helpers import EXAMPLES, cli, read_csv, start, write_csv

COUPLINGS = EXAMPLES / "couplings.csv"


def table(row, count=60):
    """`row` makes a row from a generator and its number. A result is added as `y`."""
    rng = random.Random(0)
    rows = [row(rng, number) | {"y": round(rng.gauss(50, 9), 3)} for number in range(count)]
    write_csv("table.csv", rows)
    return "table.csv"


def drafted(path, **roles):
    problem = Problem.from_table(path, **({"maximize": "y"} | roles))
    with start(problem.model_dump()) as campaign:
        assert len(campaign.import_results(path).measured) == len(read_csv(path))
    return {one.name: one.model_dump(exclude_defaults=True) for one in problem.variables}


@pytest.mark.slow
def test_the_example_gives_a_commented_file_that_runs():
    said = cli("init", COUPLINGS, "--maximize", "Yield (%)")
    assert "conversion (%)" in said
    text = Path("problem.toml").read_text()
    assert "in steps of 10" in text
    assert "it holds dates" in text
    problem = Problem.from_file("problem.toml")
    assert problem == Problem.from_table(COUPLINGS, maximize="yield (%)")
    assert [(one.name, one.goal) for one in problem.objectives] == [
        ("yield (%)", "maximize"),
        ("conversion (%)", None),
    ]
    assert problem.objectives[0].range == (0, 100)
    assert list(problem.columns) == list(read_csv(COUPLINGS)[0])[2:8]
    assert "exists" in cli("init", code=1)
    assert Path("problem.toml").read_text() == text


@pytest.mark.slow
def test_without_a_table_there_is_a_valid_template():
    cli("init")
    assert Problem.from_file("problem.toml").variables


def test_steps_logarithms_whole_numbers_and_bookkeeping_are_told_apart():
    def row(rng, number):
        return {
            "Run no.": number + 1,
            "when": f"{number % 28 + 1}.3.2026",
            "operator": rng.choice(["AB", "CD"]),
            "pH": rng.randrange(8, 19) / 2,
            "rate": rng.choice([0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1]),
            "layers": rng.randint(1, 6),
            "pressure": 1,
        }

    found = drafted(table(row))
    assert list(found) == ["pH", "rate", "layers"]
    assert (found["pH"]["bounds"], found["pH"]["step"]) == ((4, 9), 0.5)
    assert found["rate"]["log"]
    assert Problem.from_table("table.csv", maximize="y").columns["layers"].type == "integer"
    assert "operator" in drafted("table.csv", variables="operator")


@pytest.mark.slow
@settings(max_examples=12)
@given(st.integers(4, 8), st.integers(2, 3), st.sampled_from([1, 100, 250]))
def test_a_mixture_is_found_with_how_many_are_used_at_once(components, most, total):
    def row(rng, number):
        cuts = sorted(rng.sample(range(1, 20), rng.randint(1, most) - 1))
        parts = [high - low for low, high in zip([0, *cuts], [*cuts, 20], strict=True)]
        parts += [0] * (components - len(parts))
        rng.shuffle(parts)
        amounts = {f"part {j}": round(part * total / 20, 6) for j, part in enumerate(parts)}
        return {"time": rng.randint(1, 9), **amounts}

    mixture = drafted(table(row, 80))["mixture"]
    assert len(mixture["components"]) == components
    assert (mixture.get("total", 1), mixture["active"]) == (total, (1, most))
    assert mixture["step"] == total / 20


@pytest.mark.slow
def test_slots_elements_and_molecules_are_recognised():
    ligands = {"ethanol": "CCO", "phenol": "c1ccccc1O", "acetone": "CC(=O)C"}

    def row(rng, number):
        first, second = rng.sample(["Pt", "Pd", "Ni", "Co", "Cu"], 2)
        share = rng.randrange(10, 100, 10)
        ligand = rng.choice(list(ligands))
        slots = {"M1": first, "M2": second, "M1 mol%": share, "M2 mol%": 100 - share}
        return slots | {"ligand": ligand, "ligand SMILES": ligands[ligand]}

    found = drafted(table(row))
    assert (found["mixture"]["slots"], found["mixture"]["descriptors"]) == (
        ("M1", "M2"),
        "elements",
    )
    assert found["ligand"]["descriptors"]["phenol"] == {"smiles": "c1ccccc1O"}


def test_a_table_as_it_is_really_saved_gives_the_same_problem():
    rows = [{k: v.replace(".", ",") for k, v in row.items()} for row in read_csv(COUPLINGS)]
    write_csv("couplings.csv", rows, delimiter=";")
    Path("couplings.csv").write_text("Our screening\n\n" + Path("couplings.csv").read_text())
    problems = [
        Problem.from_table(one, maximize="yield (%)") for one in (COUPLINGS, "couplings.csv")
    ]
    assert problems[0] == problems[1]


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"maximize": "yeild (%)"}, "Did you mean 'yield"),
        ({"maximize": "ligand"}, "a result must be a number"),
        ({}, "Name the column to improve"),
    ],
)
def test_a_wrong_goal_is_named(roles, message):
    with pytest.raises(InputError, match=message):
        Problem.from_table(COUPLINGS, **roles)


def test_an_ambiguous_number_is_refused_and_a_word_is_passed_over():
    Path("table.csv").write_text("x;y\n1;2\n2;could be 5\n3;4\n4;7\n")
    assert Problem.from_table("table.csv", maximize="y").columns.keys() == {"x"}
    Path("table.csv").write_text("x;y\n1;2\n1,234;3\n3;4\n")
    with pytest.raises(InputError, match=r"cell A3 \(x\): '1,234' could be 1.234 or 1234"):
        Problem.from_table("table.csv", maximize="y")
