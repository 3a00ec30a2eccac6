from pathlib import Path

import pytest

from evohedra import InputError, Problem
from helpers import EXAMPLES

HCN = (EXAMPLES / "hcn.toml").read_text()


def edited(old, new):
    assert old in HCN
    Path("hcn.toml").write_text(HCN.replace(old, new, 1))
    return Problem.from_file("hcn.toml")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("min_amount", "min_amont", "metals: unknown key 'min_amont'. Did you mean 'min_amount'?"),
        ("budget", "budgte", "search: unknown key 'budgte'. Did you mean 'budget'?"),
        (
            "[[constraints]]",
            "[[constraint]]",
            "unknown key 'constraint'. Did you mean 'constraints'?",
        ),
        ('type = "count"', 'tpye = "count"', "constraint 2: unknown key 'tpye'"),
        ('"continuous"', '"real"', "temperature: 'real' is not one of"),
        (
            "Pt = 1,",
            "PT = 1,",
            "constraint 1: 'PT' is not a component or a numeric variable. Did you mean 'Pt'?",
        ),
        ('["SiO2"]', '["SiO"]', "'SiO' is not a value of support. Did you mean 'SiO2'?"),
        (
            "[1, 4]\nmin_amount = 0.05",
            "[4, 4]\nmin_amount = 0.3",
            "hcn.toml: metals: 4 components of at least 0.3 cannot sum to 1. "
            "Lower min_amount or active.",
        ),
        ("step = 0.01", "step = 0.03", "steps of 0.03 cannot sum to 1"),
        ("[600, 900]", "[900, 600]", "Put the lower one first"),
        ("[600, 900]", "[600, inf]", "temperature: bounds: item 2: should be"),
        ("[600, 900]", "[0, 900]\nlog = true", "a log scale cannot start at 0"),
        ("batch = 12", "batch = true", "search: batch: expected a number"),
        ("batch = 12", "batch = 99999", "less than or equal to 2000"),
        ('"temperature"', '"Pt"', "the name 'Pt' is used twice"),
        ('"temperature"', '"ID"', "the name 'id' is kept"),
        ('"hcn"', '"a/b"', "cannot name a campaign"),
        ('"None"]', '"SiO2"]', "'SiO2' is listed twice"),
        ('"None"]', '"None"]\nwhen = { support = ["None"] }', "when goes in a circle"),
        ('"None"]', '"None"]\nassume = "Si02"', "assume: 'Si02' is not a value of support"),
        ('"None"]', '"None"]\nassume = 1', "assume: support is 1.0, but takes a label"),
        ("[600, 900]", '[600, 900]\nassume = "hot"', "temperature is 'hot', but takes a number"),
        ("max = 0.3", "max = 0,3", "line 31"),
        ("max = 0.3\n", "", "constraint 1: it has no limit"),
        ("max = 0.3", "max = " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named(old, new, message):
    with pytest.raises(InputError) as error:
        edited(old, new)
    assert message in str(error.value)
    assert str(error.value).startswith("hcn.toml: ")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("name", "\ufeffname"),
        ('"maximize"', '"Maximise"'),
        ('"mixture"', '"Mixture"'),
        ('["SiO2"]', '"SiO2"'),
    ],
)
def test_other_ways_to_type_it_mean_the_same(old, new):
    assert edited(old, new) == Problem.from_file(EXAMPLES / "hcn.toml")


def test_a_preset_gives_way_to_what_the_user_wrote_also_after_storage():
    problem = edited("budget = 60", 'preset = "plain-ga"\ngenetic = { crossover = 0.5 }')
    method = Problem.model_validate_json(problem.model_dump_json()).search.method
    assert (method.genetic.crossover, method.genetic.inner_generations) == (0.5, 0)
    assert method.models.candidates == ()
