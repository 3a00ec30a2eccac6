"""A Sphinx extension that completes the manual's pages from the code while the site is built.

The pages in the repository stay plain Markdown. What is generated is appended to them in memory.
"""

import inspect
import json
import re
import tempfile
import warnings
from contextlib import closing
from pathlib import Path

from pydantic import BaseModel, TypeAdapter
from pydantic.warnings import UnsupportedFieldAttributeWarning
from typer.main import get_command

import evohedra
from evohedra import cli, estimators
from evohedra.http.app import make_app
from evohedra.http.scheduler import Scheduler
from evohedra.runners import open_runner
from evohedra.state.database import Database

BOUNDS = {
    "minimum": "at least",
    "exclusiveMinimum": "above",
    "maximum": "at most",
    "exclusiveMaximum": "below",
    # Pydantic leaves a bound that follows a validator under its own name.
    "ge": "at least",
    "gt": "above",
    "le": "at most",
    "lt": "below",
}


def setup(app):
    app.connect("source-read", complete_page)
    app.connect("autodoc-process-docstring", convert_tables, priority=100)


def complete_page(app, page, source):
    generators = {
        "index": lambda: sidebar(source[0]),
        "reference/commands": commands,
        "reference/estimators": estimator_classes,
        "reference/http": routes,
        "reference/problem-schema": problem_schema,
        "reference/python": python_api,
    }
    if page in generators:
        source[0] = "\n\n".join([source[0], *generators[page]()])


def sidebar(index):
    """The sidebar has the same headings and links as the first page."""
    for section in index.split("\n## ")[1:]:
        heading = section.splitlines()[0]
        pages = "\n".join(re.findall(r"\]\((.+)\.md\)", section))
        yield f"```{{toctree}}\n:hidden:\n:caption: {heading}\n\n{pages}\n```"


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in line] for line in lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


# The command line.


def commands():
    heading = None
    for name, command in get_command(cli.app).commands.items():
        if command.rich_help_panel != heading:
            heading = command.rich_help_panel
            yield f"## {heading}"
        words = getattr(command, "commands", None) or {"": command}
        for word, subcommand in words.items():
            yield from one_command(f"{name} {word}".strip(), subcommand)


def one_command(name, command):
    arguments = [spelling(one) for one in command.params if one.param_type_name == "argument"]
    yield f"### evohedra {name}"
    yield command.help
    yield f"```text\n{' '.join(['evohedra', name, *arguments])} [OPTIONS]\n```"
    rows = [[f"`{spelling(one)}`", explanation(one)] for one in command.params]
    yield table(["Argument or option", "Meaning"], rows)


def spelling(parameter):
    if parameter.param_type_name == "option":
        return ", ".join(parameter.opts)
    word = parameter.name.upper()
    if parameter.nargs == -1:
        word += "..."
    return word if parameter.required else f"[{word}]"


def explanation(parameter):
    sentences = [parameter.help]
    if parameter.required and parameter.param_type_name == "option":
        sentences.append("It is required.")
    if isinstance(parameter.show_default, str):
        sentences.append(f"Default: {parameter.show_default}.")
    elif parameter.default is not None and parameter.default is not False:
        sentences.append(f"Default: `{parameter.default}`.")
    if parameter.envvar:
        sentences.append(f"Variable: `{parameter.envvar}`.")
    return " ".join(sentences)


# JSON schemas, which describe the problem, the HTTP bodies and the fields of Python classes.


def problem_schema():
    schema = evohedra.Problem.model_json_schema()
    yield from definitions({"Problem": schema, **schema["$defs"]}, "##")


def definitions(schemas, heading_level):
    for name, schema in schemas.items():
        yield f"{heading_level} {name}"
        # The rest of a class's docstring is about using it from Python.
        yield schema.get("description", "").split("\n\n")[0]
        yield fields(schema, link=link_on_page)


def link_on_page(name):
    return f"[{name}](#{name.lower()})"


def fields(schema, link):
    """A schema's keys, each with its type, its default and its meaning."""
    items = []
    for key, field in schema.get("properties", {}).items():
        facts = [type_in_words(field, link)]
        if key in schema.get("required", ()):
            facts.append("required")
        elif field.get("default") not in (None, [], {}):
            facts.append(f"default `{json.dumps(field['default'])}`")
        meaning = " ".join(field.get("description", "").split())
        items.append(f"- **`{key}`** ({'; '.join(facts)})\\\n  {meaning}".removesuffix("\\\n  "))
    return "\n".join(items)


def type_in_words(schema, link):
    if "$ref" in schema:
        return link(schema["$ref"].rsplit("/", 1)[1])
    if "const" in schema or "enum" in schema:
        values = schema.get("enum") or [schema["const"]]
        return " or ".join(f"`{json.dumps(value)}`" for value in values)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return " or ".join(type_in_words(choice, link) for choice in choices)
    if "prefixItems" in schema:
        return f"list of {len(schema['prefixItems'])} numbers"
    if schema.get("items"):
        return f"list of {type_in_words(schema['items'], link)}"
    if isinstance(schema.get("additionalProperties"), dict):
        return f"mapping to {type_in_words(schema['additionalProperties'], link)}"
    bounds = [f"{words} {schema[key]:,.15g}" for key, words in BOUNDS.items() if key in schema]
    return f"{schema.get('type', 'anything')} {' and '.join(bounds)}".strip()


# HTTP.


def routes():
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Database.open(str(Path(folder, "empty.db")), create=True)) as database,
        closing(open_runner(None)) as runner,
        # It is about FastAPI's own parameters, and `serve` silences it too.
        warnings.catch_warnings(action="ignore", category=UnsupportedFieldAttributeWarning),
    ):
        openapi = make_app(Scheduler(database, runner), "no token").openapi()
    for path, methods in openapi["paths"].items():
        for method, route in methods.items():
            yield f"### {method.upper()} {path}"
            yield route.get("description", "")
            yield "\n".join(route_facts(route))
    yield "## Bodies"
    yield from definitions(openapi["components"]["schemas"], "###")


def route_facts(route):
    for parameter in route.get("parameters", ()):
        if parameter["in"] == "query":
            kind = type_in_words(parameter["schema"], link_on_page)
            yield f"- The query may have `{parameter['name']}`: {kind}."
    if "requestBody" in route:
        yield f"- The body is {content_in_words(route['requestBody']['content'])}."
    for status, response in route["responses"].items():
        if status.startswith("2") and "content" in response:
            yield f"- It answers {status} with {content_in_words(response['content'])}."


def content_in_words(content):
    if "application/json" in content:
        return type_in_words(content["application/json"]["schema"], link_on_page)
    return " or ".join(f"`{media_type}`" for media_type in content)


# Python.


def python_api():
    for name in evohedra.__all__:
        member = getattr(evohedra, name)
        if not inspect.isclass(member):
            yield rst(f".. py:type:: evohedra.{name}")
            yield alias_in_words(member)
        elif issubclass(member, BaseModel):
            # The schema describes the fields more plainly than their annotations do.
            hidden = ", ".join(["model_config", "model_post_init", *member.model_fields])
            yield autoclass(f"evohedra.{name}(...)", ":members:", f":exclude-members: {hidden}")
            yield fields(member.model_json_schema(), link=as_code)
        else:
            yield autoclass(f"evohedra.{name}", ":members:")


def alias_in_words(alias):
    """A type alias has no docstring of its own, so this says what it stands for."""
    schema = TypeAdapter(alias).json_schema()
    return f"Stands for: {type_in_words(schema, link=as_code)}."


def as_code(name):
    return f"`{name}`"


def estimator_classes():
    for name, member in inspect.getmembers(estimators, inspect.isclass):
        if member.__module__ == estimators.__name__ and not name.startswith("_"):
            yield autoclass(
                f"evohedra.estimators.{name}",
                ":members:",
                ":inherited-members: BaseEstimator, RegressorMixin, _MetadataRequester",
                ":exclude-members: set_fit_request, set_predict_request, set_score_request",
            )


def autoclass(name, *options):
    return rst("\n   ".join([f".. autoclass:: {name}", *options]))


def rst(text):
    return f"```{{eval-rst}}\n{text}\n```"


def convert_tables(app, what, name, member, options, lines):
    """Turns a docstring's Markdown tables into reStructuredText, which autodoc reads."""

    def convert(match):
        header, _, *rows = (line.strip("| ") for line in match[0].splitlines())
        body = "".join(f"   {row}\n" for row in [header, *rows])
        return f".. csv-table::\n   :delim: |\n   :header-rows: 1\n\n{body}"

    text = "\n".join(lines) + "\n"
    lines[:] = re.sub(r"(^\|.*\|\n)+", convert, text, flags=re.M).splitlines()
