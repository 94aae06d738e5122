import json
import sys
from datetime import time, timedelta
from zoneinfo import ZoneInfo

import pytest

from brains import Brain, LLMBrain
from brains.models.local import LocalModel
from brains.settings import Price
from ltm import MemId
from runtime.config import ConfigError, from_mapping, load, store_of
from runtime.plan import Input, WakePlan

WORKERS = """
    from datetime import timedelta
    from pathlib import Path
    from typing import Any

    from pydantic import BaseModel, SecretStr, field_validator

    from brains import Brain

    class Counter(Brain):
        class Options(BaseModel):
            step: int = 1
            label: str = ""
            pause: timedelta = timedelta()
            log: Path = Path()
            token: SecretStr | None = None
            anything: Any = None

            @field_validator("log")
            @classmethod
            def _beside_the_file(cls, path, info):
                return info.context["folder"] / path

        async def think(self, cycle): ...
"""


def test_the_smallest_config_is_one_llm_brain_on_the_free_local_model(project):
    plan = project.load("")
    [role] = plan.roles
    assert (role.address, role.kind, role.model, role.tools) == ("Ops:Helper", LLMBrain, "default", None)
    assert isinstance(plan.models["default"].model, LocalModel)
    assert plan.models["default"].price == Price(input=0, output=0)
    assert (plan.store, plan.embedder, plan.fade_after) == (project.folder / "team.db", None, timedelta(7))


def test_paths_are_relative_to_the_file_and_hub_names_are_not_paths(project):
    for name in ("models/chat/config.json", "encoder/config.json", "docs/a.md"):
        project.write(name, "{}")
    plan = project.load("""
        store: data/x.db
        embedder: encoder
        knowledge: docs
        models: {default: {model: models/chat}, hub: {model: Org/Name}}
        rom: {status: {file: status.txt}}
    """)
    folder = project.folder
    assert (plan.store, plan.embedder) == (folder / "data/x.db", folder / "encoder")
    assert (plan.knowledge, plan.rom[0].source.options.file) == (
        [(folder / "docs", None, None)],
        folder / "status.txt",
    )
    assert [m.model.options.model for m in plan.models.values()] == [str(folder / "models/chat"), "Org/Name"]


def test_addresses_ignore_case_and_are_stored_as_their_brain_spells_them(project):
    plan = project.load("""
        agents:
          Ops:
            brains:
              Boss: {route: [ops:worker, OPS:WORKER2, Ops:Worker]}
              Worker: {replicas: 2, route: ops:boss}
        input:
          - {to: "ops:WORKER1", text: 12, thread: 7}
    """)
    assert [role.settings.route for role in plan.roles] == [("Ops:Worker", "Ops:Worker2"), ("Ops:Boss",)]
    assert plan.input == [Input("Ops:Worker1", "12", "7")]


def test_a_brains_limits_lie_over_the_swarms(project):
    plan = project.load("""
        limits: {cycle: {timeout: 2m, requests: 7}, hops: 3, outage: 1h, backoff: 250ms}
        agents: {Ops: {brains: {Helper: {limits: {cycle: {requests: null}, hops: 9}}}}}
    """)
    own = plan.roles[0].limits
    assert (own.cycle.timeout, own.cycle.requests, own.hops, own.backoff) == (120, None, 9, 0.25)
    assert (plan.limits.cycle.requests, plan.limits.hops, plan.limits.outage) == (7, 3, 3600)


def test_rom_has_the_scope_of_the_place_where_it_stands(project):
    project.write("sensors.py", "def depth(): return 3")
    plan = project.load("""
        rom: {rules: Be kind.}
        agents:
          Ops:
            rom: {depth: {python: "sensors.py:depth", every: 5m}}
            brains:
              Worker: {replicas: 2, rom: {now: {clock: UTC}}}
    """)
    rules, depth, now = plan.rom
    assert (rules.scope, depth.scope, now.scope) == ("", "Ops", "Ops:Worker")
    assert (rules.source.options.text, depth.source.options.every) == ("Be kind.", 300)
    assert depth.source.options.python() == 3


def test_wake_takes_timers_times_and_watches(project):
    plan = project.load("""
        rom: {status: {file: status.txt}}
        agents:
          Ops:
            brains:
              Idle:
              Watcher:
                wake:
                  every: 1.5h
                  at: [17:30, 9:00]
                  timezone: Asia/Tokyo
                  rom: status
                  memories: [Ops:Shared:Count]
    """)
    times, watched = (time(9), time(17, 30)), (MemId("Ops", "Shared", "Count"),)
    assert plan.wakes == [WakePlan("Ops:Watcher", 5400, times, ZoneInfo("Asia/Tokyo"), ("status",), watched)]


@pytest.mark.parametrize(("typed", "meant"), [("true", "people"), ("false", "off"), ("off", "off")])
def test_the_compactor_is_also_a_switch(project, typed, meant):
    assert project.brain(f"compactor: {typed}").settings.compactor == meant


def test_tool_groups_are_expanded_and_an_empty_list_is_not_the_default(project):
    assert project.brain("tools: [ram, send, peek]").tools == ("load", "unload", "peek", "send")
    assert project.brain("tools: []").tools == ()


async def test_a_function_is_a_tool_under_its_key_whether_decorated_or_not(project):
    project.write(
        "sums.py",
        """
        from brains import tool

        def add(a: int, b: int): return a + b

        @tool(idempotent=True)
        def double(a: int): return 2 * a
        """,
    )
    plan = project.load("""
        tools:
          plus: {python: "sums.py:add"}
          twice: {python: "sums:double"}
          here: {files: .}
    """)
    async with plan.toolboxes["plus"]() as [plus], plan.toolboxes["twice"]() as [twice]:
        assert (plus.spec.name, await plus.run(None, {"a": 2, "b": 3})) == ("plus", "5")
        assert (twice.spec.name, twice.idempotent) == ("twice", True)
    async with plan.toolboxes["here"]() as [listing, _]:
        assert "sums.py" in await listing.run(None, {})


def test_options_are_read_as_the_class_declares_them(project):
    project.write("workers.py", WORKERS)
    given = "step: 3, label: 1.10, pause: 5m, log: out.txt, anything: [0.90, 007, true, No, null]"
    options = project.brain(f'class: "workers.py:Counter", options: {{{given}}}').options
    assert (options.step, options.label, options.pause) == (3, "1.10", timedelta(minutes=5))
    assert options.log == project.folder / "out.txt"
    assert json.dumps(options.anything) == '[0.9, 7, true, "No", null]'


def test_plug_in_models_and_sources_take_their_own_options(project):
    project.write(
        "plugins.py",
        """
        from brains.models.base import Model
        from rom import Source

        class Echo(Model):
            class Options(Model.Options):
                prefix: str
            async def request(self, request, on_text): ...

        class Gauge(Source):
            class Options(Source.Options):
                unit: str
            def read(self, now): ...
        """,
    )
    plan = project.load("""
        models: {default: {provider: "plugins.py:Echo", prefix: hi, concurrency: 2, requests_per_minute: 9}}
        rom: {level: {source: "plugins.py:Gauge", unit: cm, every: 2s}}
    """)
    echo, gauge = plan.models["default"], plan.rom[0].source
    assert (echo.model.options.prefix, echo.concurrency, echo.requests_per_minute) == ("hi", 2, 9)
    assert (gauge.options.unit, gauge.options.every) == ("cm", 2)


def test_variables_have_defaults_and_an_escape_and_are_expanded_once(project, monkeypatch):
    monkeypatch.setenv("WHO", "${N}: {x}")
    monkeypatch.setenv("N", "3")
    monkeypatch.setenv("EMPTY", "")
    role = project.brain(
        'replicas: "${N}", instructions: "${WHO} ${UNSET:-a b} ${EMPTY:-c}${EMPTY} $${N} $5"'
    )
    assert (role.replicas, role.settings.instructions) == (3, "${N}: {x} a b c ${N} $5")


def test_the_plan_lists_every_secret(project, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "from-the-environment")
    project.write("workers.py", WORKERS)
    plan = project.load("""
        store: postgresql://me:pass%40word@localhost/db
        models:
          a: {provider: openai, model: m, api_key: 0123456}
          b: {provider: anthropic, model: m}
        tools: {t: {mcp: {command: t, env: {TOKEN: in-env}}}}
        agents: {Ops: {brains: {W: {class: "workers.py:Counter", options: {token: in-options}}}}}
    """)
    listed = {"pass%40word", "pass@word", "0123456", "from-the-environment", "in-env", "in-options"}
    assert listed <= set(plan.secrets)


def test_a_file_is_imported_once_and_shared_with_its_neighbours(project):
    project.write("code/census.py", "imports = []")
    project.write("code/base.py", WORKERS + "\n    import census\n    census.imports.append(1)")
    project.write("code/child.py", "import base\nclass Child(base.Counter): ...")
    plan = project.load("""
        agents:
          Ops:
            brains:
              A: {class: "code/base.py:Counter"}
              B: {class: "./code/../code/base.py:Counter"}
              C: {class: "code/child.py:Child"}
    """)
    a, b, c = (role.kind for role in plan.roles)
    assert a is b and issubclass(c, a)
    assert sys.modules["census"].imports == [1]


@pytest.mark.parametrize("name", ["json", "brains", "colorsys", "my-brain"])
def test_a_file_shadows_no_other_module(project, name):
    project.write(f"{name}.py", WORKERS)
    assert project.brain(f'class: "{name}.py:Counter"').kind.__name__ == "Counter"
    assert name == "my-brain" or not hasattr(__import__(name), "Counter")


def test_two_projects_in_one_process_each_get_their_own_files(project):
    for team in "ab":
        project.write(f"{team}/label.py", f"LABEL = {team!r}")
        project.write(
            f"{team}/workers.py", WORKERS + "\n    from label import LABEL\n    Counter.team = LABEL"
        )
        project.write(f"{team}/team.yaml", 'agents: {Ops: {brains: {W: {class: "workers.py:Counter"}}}}')
    assert [load(project.folder / team / "team.yaml").roles[0].kind.team for team in "aba"] == list("aba")


def test_a_mapping_may_hold_the_class_itself(tmp_path):
    class Quiet(Brain):
        async def think(self, cycle): ...

    data = {"agents": {"Ops": {"brains": {"Q": {"class": Quiet}}}}, "memories": {"Ops:Q:Count": 0}}
    plan = from_mapping(data, tmp_path)
    assert (plan.roles[0].kind, plan.memories) == (Quiet, {MemId("Ops", "Q", "Count"): "0"})
    with pytest.raises(ConfigError, match=r"config: stor: Unknown key. Did you mean store\?"):
        from_mapping(data | {"stor": "x.db"}, tmp_path)


def test_the_store_is_found_without_running_code_or_needing_keys(project):
    project.write("team.yaml", 'store: x.db\nrom: {a: "${UNSET}", b: {python: "missing.py:f"}}')
    assert store_of(project.file) == project.folder / "x.db"


def test_the_last_of_100000_replicas_has_an_address(project):
    plan = project.load("agents: {Ops: {brains: {W: {replicas: 100000, route: ops:w100000}}}}")
    assert plan.roles[0].settings.route == ("Ops:W100000",)


def test_a_config_made_in_python_may_hold_paths(tmp_path):
    keys = {"store": tmp_path / "team.db", "knowledge": [tmp_path], "agents": {"A": {"brains": {"B": {}}}}}
    plan = from_mapping(keys)
    assert (plan.store, plan.knowledge) == (tmp_path / "team.db", [(tmp_path, None, None)])
