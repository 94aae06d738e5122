"""The docs and the JSON Schema, against what loading takes."""

import re
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from brains.tools.choice import BUILT_IN, GROUPS
from runtime.config.editors import json_schema
from tests.support.cli import brains

ROOT = Path(__file__).parents[3]
PAGE = (ROOT / "docs/config.md").read_text(encoding="utf-8")


def keys_in(schema):
    if isinstance(schema, list):
        return {key for inner in schema for key in keys_in(inner)}
    if not isinstance(schema, dict):
        return set()
    return set(schema.get("properties", ())) | keys_in(list(schema.values()))


def quoted_in(page):
    prose = re.sub(r"```.*?```", "", page, flags=re.DOTALL)
    return {word for span in re.findall(r"`([^`]+)`", prose) for word in span.split(":")[0].split(".")}


def test_every_key_is_documented():
    parts = {"ModelEntry": "allOf", "RomEntry": "anyOf", "McpServer": "properties"}
    schema = json_schema()
    of_parts = keys_in([{word: schema["$defs"][name].pop(word)} for name, word in parts.items()])
    assert {"fade_after", "timezone", "repeats", "cached"} <= keys_in(schema)
    assert (keys_in(schema) | {*GROUPS, *BUILT_IN}) - quoted_in(PAGE) == set()

    linked = [ROOT / "docs" / name for name in re.findall(r"\(([\w-]+\.md)\)", PAGE)]
    assert {"base_url", "cwd", "headers"} <= of_parts
    assert of_parts - quoted_in(PAGE + "".join(page.read_text(encoding="utf-8") for page in linked)) == set()


@pytest.fixture(scope="module")
def editor():
    schema = brains("check", "--schema").json
    Draft202012Validator.check_schema(schema)
    return lambda text: [
        e.message for e in Draft202012Validator(schema).iter_errors(YAML(typ="safe").load(text))
    ]


def test_the_pages_examples_load_and_fit_the_schema(project, editor):
    examples = re.findall(r"```yaml\n(.*?)```", PAGE, flags=re.DOTALL)
    assert examples
    for example in examples:
        assert project.load(example).roles
        assert editor(example) == []


def test_the_shipped_configs_fit_the_schema(editor):
    faults = {file.name: editor(file.read_text(encoding="utf-8")) for file in ROOT.glob("configs/**/*.yaml")}
    assert faults and not any(faults.values()), faults


@pytest.mark.parametrize(
    "text",
    [
        "stroe: x.db",
        "fade_after: soon",
        "models: {m: {provider: openai, model: m, temprature: 0}}",
        "rom: {a: {flie: x}}",
        "agents: {Ops: {brains: {A: {replicas: many}}}}",
    ],
)
def test_the_schema_flags_what_loading_refuses(project, editor, text):
    assert project.faults(text) and editor(text)
