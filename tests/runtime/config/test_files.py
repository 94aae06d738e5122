"""YAML as people really save and type it, and as nobody should."""

import contextlib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from runtime.config import ConfigError, load
from runtime.config.parsing import MAX_BYTES

CAFE = """
agents:
  Café:
    brains:
      No:
        instructions: |
          “Olá” – 5 €
          bye
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_every_encoding_and_line_ending_gives_the_same_plan(project, encoding, newline):
    project.file.write_bytes(CAFE.replace("\n", newline).encode(encoding))
    [role] = load(project.file).roles
    assert (role.address, role.settings.instructions) == ("Café:No", "“Olá” – 5 €\nbye\n")


@pytest.mark.parametrize("name", ["No", "on", "null", "True", "007", "1.10", "2024-01-01"])
def test_a_brain_may_have_a_name_that_looks_like_something_else(project, name):
    assert project.load(f"agents: {{{name}: {{brains: {{{name}: }}}}}}").roles[0].address == f"{name}:{name}"


@pytest.mark.parametrize(
    "text",
    ["12:30", "No", "TRUE", "null", "007", "1.10", "1e3", "+1", "0x1F", "1_000", "2024-01-01", "9" * 999],
)
def test_where_text_is_wanted_it_stays_as_typed(project, text):
    plan = project.load(f"""
        rom:
          a: {text}
          b:
            text: {text}
        memories:
          Ops:Shared:Note: {text}
        agents:
          Ops:
            brains:
              Helper:
                instructions: {text}
        input:
          - to: Ops:Helper
            text: {text}
    """)
    texts = [plan.roles[0].settings.instructions, plan.input[0].text, *plan.memories.values()]
    assert texts + [entry.source.options.text for entry in plan.rom] == [text] * 5


@pytest.mark.parametrize("text", ['Reply as {"a": 1}', "a lone {", "{name} {{x}} %s $HOME }"])
def test_braces_in_instructions_are_unchanged(project, text):
    assert project.brain(f"instructions: '{text}'").settings.instructions == text


def test_anchors_and_merges_share_settings(project):
    plan = project.load("""
        ---
        models:
        agents:
          Ops:
            brains:
              A: &common {instructions: Help., window: 5}
              B: {window: 6, <<: *common}
        ---
    """)
    assert [(r.settings.instructions, r.settings.window) for r in plan.roles] == [("Help.", 5), ("Help.", 6)]


def doubling(first, times):
    return f"a0: &a0 {first}\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(times))


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("#" * (MAX_BYTES + 1), "over 1,000,000 bytes"),
        ("a: " + "[" * 100_000, "nested more than 32"),
        (doubling("x", 25), "aliases expanded"),
        (doubling("x" * 50_000, 12), "aliases expanded"),
        ("a: &a [*a]", "no finished `&` anchor"),
        ("agents: {Ops: {brains: {W: {replicas: 1000000000}}}}", "1000000"),
        ("".join(f"key{n}: 1\n" for n in range(500)), "more than 50 faults"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_past_a_limit_is_refused(project, text, limit):
    assert limit in project.faults(text)


def test_variables_cannot_grow_a_file_without_bound(project, monkeypatch):
    monkeypatch.setenv("BIG", "x" * 30_000)
    assert "variables add up to over" in project.faults("store: " + "${BIG}" * 1000)


KEYS = """store embedder fade_after limits cycle timeout models default provider model price rom text file
    python source tools files mcp command agents brains class options replicas route wake at every timezone
    clock memories knowledge input to ram hold compactor << Ops A:B:C""".split()  # noqa: SIM905
SCALARS = [
    "",
    "1",
    "-1",
    "1e999",
    "true",
    "x",
    "5m",
    "9" * 400,
    "~x/y",
    '"\\0"',
    '"\\ud800"',
    "A:B:C",
    "'${'",
]
VALUES = st.recursive(
    st.sampled_from(SCALARS),
    lambda inner: (
        st.lists(inner, max_size=2).map(lambda items: f"[{', '.join(items)}]")
        | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4).map(
            lambda entries: "{" + ", ".join(f"{key}: {value}" for key, value in entries.items()) + "}"
        )
    ),
    max_leaves=6,
)
PLACES = [
    "%s",
    "models: {m: {%s}}",
    "rom: {r: {%s}}",
    "tools: {t: {%s}}",
    "input: [{%s}]",
    "agents: {A: {%s}}",
]
PLACES += ["agents: {A: {brains: {B: {%s}}}}", "agents: {A: {brains: {B: {wake: {%s}}}}}"]


@settings(max_examples=300, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(place=st.sampled_from(PLACES), key=st.sampled_from(KEYS), value=VALUES)
def test_any_file_gives_a_plan_or_a_config_error(project, place, key, value):
    with contextlib.suppress(ConfigError):
        assert project.load(place % f"{key}: {value}").roles


SYNTAX = [
    *"\n\t -?:,[]{}#&*!|>'\"%@`\\a1\x85\u2028\ufeff",
    "\n  ",
    ": ",
    "- ",
    "---",
    "<<",
    "&a ",
    "*a",
    "%YAML 1.1\n",
]


@settings(max_examples=200, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(pieces=st.lists(st.sampled_from(SYNTAX), max_size=12))
def test_any_syntax_gives_a_plan_or_a_config_error(project, pieces):
    with contextlib.suppress(ConfigError):
        assert project.load("".join(pieces)).roles
