"""What `import evohedra` offers: every type, with docstrings whose examples run."""

import doctest
import inspect
import re
import shutil
import subprocess
import sys
import typing
import zipfile
from contextlib import chdir
from pathlib import Path

import pandas
import pytest
from hatchling.build import build_wheel
from plotly.graph_objects import Figure
from pydantic import BaseModel

import evohedra
from evohedra import Campaign, Continuous, InputError, Objective, Problem, Search
from evohedra_schemas.base import field_docstrings
from helpers import EXAMPLES, ROOT, number, spec, start

PUBLIC = {name: getattr(evohedra, name) for name in evohedra.__all__}
CLASSES = {name: one for name, one in PUBLIC.items() if inspect.isclass(one)}
MODELS = [one for one in CLASSES.values() if issubclass(one, BaseModel)]
METHODS = {
    f"{owner.__name__}.{name}": getattr(owner, name)
    for owner in (Campaign, evohedra.Listing)
    for name in vars(owner)
    if not name.startswith("_") and inspect.isroutine(getattr(owner, name))
} | {
    "Problem.from_file": Problem.from_file,
    "Problem.from_dict": Problem.from_dict,
    "Source.of": evohedra.Source.of,
}
WITH_EXAMPLES = {
    name: one
    for name, one in (CLASSES | METHODS).items()
    if ">>>" in (one.__doc__ or "") and one is not Campaign
}
IMPORTED_FOR_TYPE_CHECKERS = {
    "DataFrame": pandas.DataFrame,
    "Series": pandas.Series,
    "Figure": Figure,
}


def classes_in(annotation):
    if isinstance(annotation, list):
        parts = annotation
    else:
        origin = typing.get_origin(annotation) or annotation
        if inspect.isclass(origin) and origin.__module__.startswith("evohedra"):
            yield origin
        parts = typing.get_args(annotation)
    for part in parts:
        yield from classes_in(part)


def test_every_type_that_is_taken_or_returned_can_be_imported():
    annotations = [
        annotation
        for method in METHODS.values()
        for annotation in typing.get_type_hints(method, localns=IMPORTED_FOR_TYPE_CHECKERS).values()
    ]
    annotations += [field.annotation for model in MODELS for field in model.model_fields.values()]
    used = set(classes_in(annotations))
    assert {evohedra.Mixture, evohedra.Svr, evohedra.Revision, evohedra.Outcome} <= used
    assert used - set(CLASSES.values()) == set()


@pytest.mark.parametrize("name", METHODS)
def test_a_method_explains_its_arguments_and_its_answer(name):
    text = inspect.getdoc(METHODS[name])
    signature = inspect.signature(METHODS[name])
    section = re.search(r"^Args:\n((?: .*\n)+)", text, re.MULTILINE)
    explained = re.findall(r"^    \*?(\w+): ", section[1], re.MULTILINE) if section else []
    assert explained == [argument for argument in signature.parameters if argument != "self"]
    assert ("Returns:" in text) == (signature.return_annotation is not None)
    assert name in WITH_EXAMPLES


def test_every_class_and_field_is_explained():
    assert [name for name, one in CLASSES.items() if not one.__doc__] == []
    unexplained = [
        f"{model.__name__}.{field}"
        for model in MODELS
        for field in model.model_fields.keys() - field_docstrings(model).keys()
    ]
    assert unexplained == []


def test_the_schema_of_a_problem_has_the_same_explanations():
    mixture = Problem.model_json_schema()["$defs"]["Mixture"]
    assert (
        mixture["properties"]["total"]["description"]
        == "What the amounts sum to: a number, or the name of another component or amount."
    )
    assert mixture["properties"]["shared"]["description"].startswith("Whether a whole batch")
    assert ">>>" not in mixture["description"]


def run_examples(name, documented, names):
    test = doctest.DocTestParser().get_doctest(documented.__doc__, names, name, None, None)
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    outcome = runner.run(test, out=report.append, clear_globs=False)
    assert outcome.attempted
    assert not outcome.failed, "".join(report)
    return test.globs


@pytest.fixture(scope="module")
def first_example(tmp_path_factory):
    """The store and the function that the example of `Campaign` leaves for all the others."""
    folder = tmp_path_factory.mktemp("example")
    with chdir(folder):
        names = run_examples("Campaign", Campaign, {})
        with names["campaign"] as campaign:
            # Computes the next batch once for all, and leaves it off the plate.
            campaign.retry([job.id for job in campaign.ask()])
    return folder / "lab.db", names["measure"]


@pytest.mark.xdist_group("examples")
@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_an_example_works_as_printed(name, first_example):
    store, measure = first_example
    shutil.copy(store, "lab.db")
    Path("examples").symlink_to(EXAMPLES)
    with Campaign.open("coupling", "lab.db") as campaign:
        run_examples(name, WITH_EXAMPLES[name], PUBLIC | {"campaign": campaign, "measure": measure})


def test_a_problem_is_the_same_from_classes_and_from_a_dict():
    built = Problem(
        name="test",
        objectives=[Objective(name="y", goal="maximize")],
        variables=[Continuous(name="a", bounds=(0, 1))],
        search=Search(batch=4),
    )
    with Campaign.create(spec([number("a")]) | {"search": {"batch": 4}}) as campaign:
        assert campaign.problem == built
        assert isinstance(built.variables, tuple)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (spec([number("a", stepp=1)]), "a: unknown key 'stepp'. Did you mean 'step'?"),
        (spec(["a"]), "variable 1: should be a table of keys and values (found 'a')."),
        ("glaze.toml", "Problem.from_file reads a problem file."),
    ],
)
def test_a_bad_problem_gets_plain_words(given, message):
    with pytest.raises(InputError, match=re.escape(message)):
        Campaign.create(given)
    assert not Path("evohedra.db").exists()
    with start() as campaign, pytest.raises(InputError, match=re.escape(message)):
        campaign.update(given)


@pytest.mark.slow
def test_importing_it_loads_no_numerical_library():
    code = "import sys, evohedra; print(*{'numpy', 'pandas', 'plotly', 'scipy'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_the_wheel_tells_type_checkers_to_use_its_annotations(tmp_path):
    with chdir(ROOT):
        name = build_wheel(str(tmp_path))
    with zipfile.ZipFile(tmp_path / name) as wheel:
        assert {"evohedra/py.typed", "evohedra_schemas/py.typed"} <= set(wheel.namelist())
