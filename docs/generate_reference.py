"""Write the reference page from the code: `python -m docs.generate_reference`."""

import inspect
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import typer.main
from pydantic import BaseModel

import askwell
from askwell.campaigns.spec import CampaignSpec
from askwell.client.campaign import Campaign
from askwell.client.scratch import opened, scratch_settings
from askwell.ingest.hints import Hints
from askwell.settings import Settings
from askwell.spec import ExperimentSpec
from askwell_api.app import create_app
from askwell_cli.main import app as command_line
from docs.generate_methods import code

PATH = Path(__file__).with_name("reference.md")
CONTENTS = """\
<!-- Written by docs/generate_reference.py from docstrings. Edit those instead. -->
# Reference

[Upload hints](#upload-hints) · [Experiment keys](#experiment-keys) ·
[Campaign keys](#campaign-keys) · [Commands](#commands) · [Python](#python) ·
[HTTP routes](#http-routes) · [Settings](#settings)"""


def table(headings: list[str], rows: Iterable[list[str]]) -> str:
    lines = (" | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in row) for row in rows)
    head = f"| {' | '.join(headings)} |\n|{'---|' * len(headings)}\n"
    return head + "\n".join(f"| {line} |" for line in lines)


def default(schema: dict[str, Any]) -> str:
    value = schema.get("default")
    if value in (None, []) or (isinstance(value, dict) and "name" not in value):
        return ""
    if type(value) is int and value:
        for unit, size in {"GiB": 2**30, "MiB": 2**20}.items():
            if value % size == 0:
                return f"{value // size} {unit}"
    return code(",".join(value) if isinstance(value, list) else value)


def fields(model: type[BaseModel], heading: str, prefix: str = "") -> str:
    schema = model.model_json_schema()
    rows = (
        [
            code((prefix + name).upper() if prefix else name),
            "required" if field.is_required() else default(schema["properties"][name]),
            schema["properties"][name]["description"],
        ]
        for name, field in model.model_fields.items()
    )
    return table([heading, "Default", "Meaning"], rows)


def hints() -> Iterator[list[str]]:
    for name, schema in Hints.model_json_schema()["properties"].items():
        values = schema.get("anyOf", [{}])[0].get("enum", ())
        listed = f" One of {', '.join(map(code, values))}." if len(values) > 1 else ""
        yield [code(name), f"{schema['description']}{listed}"]


def commands(group: Any, prefix: str = "askwell") -> Iterator[list[str]]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix} {name}")
            continue
        # `upload` and `reread` make their parameters when they are parsed.
        parameters = command.make_context(name, [], resilient_parsing=True).command.params
        arguments = [one for one in parameters if one.param_type_name == "argument"]
        usage = [prefix, name, *((one.metavar or one.name).upper() for one in arguments)]
        options = [one.opts[0] for one in parameters if one not in arguments]
        yield [code(" ".join(usage)), command.help, " ".join(map(code, options))]


def call(name: str, function: Any) -> list[str]:
    """A function's signature without its types, and its docstring without the examples."""
    text = (inspect.getdoc(function) or "").partition(">>>")[0]
    if not inspect.isfunction(function):
        return [code(name), text]
    parameters = inspect.signature(function).parameters.values()
    bare = [one.replace(annotation=one.empty) for one in parameters if one.name != "self"]
    return [code(f"{name}{inspect.Signature(bare)}"), text]


def members(owner: type) -> Iterator[list[str]]:
    for base in owner.__mro__[:-1]:
        for name, member in vars(base).items():
            if not name.startswith("_"):
                yield call(name, member)


def routes() -> Iterator[list[str]]:
    with scratch_settings() as settings, opened(settings) as service:
        document = create_app(service).spec
    for path, operations in sorted(document["paths"].items()):
        for method, operation in operations.items():
            given = operation.get("parameters", ())
            query = " ".join(code(one["name"]) for one in given if one["in"] == "query")
            route = re.sub(r"\{(\w+?)(_id)?\}", lambda found: found[1].upper(), path)
            yield [code(f"{method.upper()} {route}"), operation["summary"], query]


def page() -> str:
    functions = (askwell.run, askwell.load_model, askwell.reproduce)
    parts = [
        CONTENTS,
        "## Upload hints",
        inspect.getdoc(Hints),
        table(["Hint", "Meaning"], hints()),
        "## Experiment keys",
        fields(ExperimentSpec, "Key"),
        "## Campaign keys",
        fields(CampaignSpec, "Key"),
        "## Commands",
        "`--help` explains each option.",
        table(["Command", "Does", "Options"], commands(typer.main.get_command(command_line))),
        "## Python",
        table(["Function", "Does"], (call(f"askwell.{one.__name__}", one) for one in functions)),
    ]
    for owner in (askwell.Client, askwell.Result, Campaign):
        parts += [f"### `{owner.__name__}`", table(["Member", "Does"], members(owner))]
    parts += [
        "## HTTP routes",
        "`/docs` on a running service describes every request and reply.",
        table(["Route", "Does", "Query"], routes()),
        "## Settings",
        "Settings are environment variables. Sizes are given in bytes.",
        fields(Settings, "Variable", "ASKWELL_"),
    ]
    return "\n\n".join(map(str, parts)) + "\n"


if __name__ == "__main__":
    PATH.write_text(page(), encoding="utf-8")
