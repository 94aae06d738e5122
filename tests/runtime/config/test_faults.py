import pytest

from runtime.config import ConfigError, load


def helper(keys):
    return f"agents: {{Ops: {{brains: {{Helper: {{{keys}}}}}}}}}"


def test_every_fault_is_told_at_once_with_its_line_key_and_near_miss(project):
    project.write("broken.py", "import brains\n\nundefined_name")
    faults = project.faults("""
        stroe: x.db
        models:
          big: {provider: openai, model: m, api_key: "${NO_SUCH_KEY}", temprature: 0}
        rom:
          status: {file: status.txt}
          status: again
        agents:
          Ops:
            brains:
              Reporter:
                instrutions: Help.
                model: bigg
                tools: [serch]
                route: Ops:Wroker
                wake: {rom: [statsu]}
                ram: {tokns: 5}
              Worker: {class: "broken.py:Worker"}
        input:
          - {to: Reporter, text: hi}
    """)
    reporter = "agents.Ops.brains.Reporter"
    assert faults.split("\n  team.yaml:") == [
        "team.yaml has 12 faults:",
        "1: stroe: Unknown key. Did you mean store?",
        "3: models.big.api_key: The variable NO_SUCH_KEY is not set. "
        "Export it, or write ${NO_SUCH_KEY:-default}.",
        "3: models.big.temprature: Unknown key. Did you mean temperature?",
        "6: rom.status: Duplicate key: it is also on line 5. Remove or rename one.",
        f"11: {reporter}.instrutions: Unknown key. Did you mean instructions?",
        f"12: {reporter}.model: `models` has no 'bigg'. Did you mean big?",
        f"13: {reporter}.tools[0]: There is no tool 'serch'. Did you mean search?",
        f"14: {reporter}.route[0]: No brain has the address 'Ops:Wroker'. Did you mean Ops:Worker?",
        f"15: {reporter}.wake.rom[0]: This brain's ROM has no 'statsu'. Did you mean status?",
        f"16: {reporter}.ram.tokns: Unknown key. Did you mean tokens?",
        "17: agents.Ops.brains.Worker.class: broken.py failed to import: "
        "broken.py:3: NameError: name 'undefined_name' is not defined",
        "19: input[0].to: No brain has the address 'Reporter'. Did you mean Ops:Reporter?",
    ]


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("# agents", "agents: This needs a brain"),
        ("- agents", "takes `key: value` pairs"),
        ("agents: {Ops: {Helper: {}}}", "agents.Ops.Helper: Unknown key. Choose from: rom, brains."),
        ("agents: {Ops: {brains: {My Brain: }}}", "A name is part of MemIds"),
        ("agents: {Ops: {brains: {a: , A: }}}", "Ops:A clashes with Ops:a"),
        ("agents: {Ops: {brains: {W: {replicas: 11}, W1: {replicas: 1}}}}", "Ops:W1 clashes with Ops:W1"),
        (helper("replicas: 2, route: Ops:Helper3"), "No brain has the address"),
        (helper("replicas: 0"), "greater than 0"),
        (helper("instructions: Be kind, and brief"), "a text that holds a comma needs quotes"),
        (helper('instructions: {"a": 1}'), "Put it in quotes if it starts with a brace"),
        (helper("options: {a: 1}"), "options.a: Unknown key"),
        (helper("ram: {hold: Count}"), "is not a MemId"),
        (helper("wake: {every: soon}"), "a duration such as"),
        (helper("wake: {at: 9}"), "24-hour clock"),
        (helper("wake: {at: 9:00, timezone: Lisbon}"), "such as Europe/Lisbon"),
        (helper("wake: {memories: A:B:C:1}"), "without its version"),
        (helper("rom: {now: {clock: UTC}}, wake: {rom: now}"), "A clock wakes nobody"),
        ("store: mysql://host/db", "postgresql:// URL"),
        ("embedder: ./missing", "There is no folder"),
        ("knowledge: [{path: ., encoding: klingon}]", "knowledge[0].encoding: 'klingon' is not an encoding"),
        ("knowledge: [missing]", "knowledge[0]: There is no file or folder missing"),
        ("models: {m: {provider: opneai}}", "Did you mean openai?"),
        ("models: {m: {provider: openai}}", "models.m.model: This key is required"),
        ("models: {m: {concurency: 2}}", "Did you mean concurrency?"),
        ("agents: {Ops: {brains: {A: {prompt: x}}}}", "instructions"),
        ("rom: {a: {flie: x}}", "Did you mean file?"),
        ("rom: {a: {file: x, text: y}}", "exactly one of the keys"),
        ('rom: {a: "${not closed"}', "or $${ for the text"),
        ("tools: {search: {files: .}}", "A built-in tool"),
        ("tools: {t: {files: missing}}", "There is no folder"),
        ("tools: {t: {mcp: {comand: x}}}", "Did you mean command?"),
        ("memories: {A:B:C: x, a:b:c: y}", "the same id as A:B:C"),
        ("memories: {A:B:C:1: x}", "Write A:B:C."),
        ("input: [{to: Ops:Helper}]", "input[0].text: This key is required"),
        ("```yaml\nrom:", "Remove the Markdown fence"),
        ("rom: {}\nstore:\xa0x.db", "no-break space"),
        ("rom:\n\ta: b", "Indent with spaces"),
        ("rom:\n  a: Note: this", "team.yaml:2: This is not valid YAML"),
        ("rom: {a: ${HOME}}", "a variable needs quotes"),
        ('store: "C:\\Users\\x.db"', "single quotes"),
        ("rom: {a: !!python/name:os.getcwd }", "a config has none"),
        ("rom: {a: b}\n---", "A second YAML document"),
        ("\n\n# \x1b", "team.yaml:2: YAML cannot hold the control character U+001B"),
    ],
)
def test_a_fault_names_its_cause_and_brings_no_others(project, text, told):
    faults = project.faults(text)
    assert told in faults
    assert "\n" not in faults


@pytest.mark.parametrize(
    ("code", "told"),
    [
        ("def broken(:", "mine.py:2: SyntaxError"),
        ("import neighbour", "neighbour.py:2: ZeroDivisionError"),
        ("import json\njson.loads('')", "mine.py:3: JSONDecodeError"),
        ("raise SystemExit(3)", "mine.py:2: SystemExit"),
        ("class Mime(Brain): ...", "mine.py has no Mine. Did you mean Mime?"),
        ("class Mine: ...", "not a subclass of Brain"),
        ("class Mine(Brain): ...", "Mine must define think"),
        ("class Mine(Brain):\n def think(self, cycle): ...", "async def think(self, cycle)"),
        ("class Mine(Brain):\n async def think(cycle): ...", "async def think(self, cycle)"),
        ("class Mine(LLMBrain):\n def __init__(self, size): ...", "can take no arguments"),
        ("class Mine(LLMBrain):\n class Options: ...", "must be a pydantic model"),
        (
            "class Mine(LLMBrain):\n class Options(Brain.Options):\n  size: int",
            "options.size: This key is req",
        ),
    ],
)
def test_a_class_that_could_not_run_is_caught_at_load(project, code, told):
    project.write("neighbour.py", "a = 1\na / 0")
    project.write("mine.py", f"from brains import Brain, LLMBrain\n{code}")
    assert told in project.faults(helper('class: "mine.py:Mine"'))


def test_a_cost_limit_needs_a_price_only_for_the_models_under_it(project):
    models = "models: {paid: {provider: openai, model: m}}\n"
    assert project.load(models + "limits: {run: {cost: 5}}").limits.run.cost == 5
    for limited in (
        "limits: {run: {cost: 5}}\n" + helper("model: paid"),
        helper("model: paid, limits: {cycle: {cost: 1}}"),
    ):
        assert "team.yaml:1: models.paid: Ops:Helper has a cost limit" in project.faults(models + limited)


@pytest.mark.parametrize(
    "text",
    [
        "models: {m: {provider: openai, api_key: hunter22}}",
        "models: {m: {provider: openai, model: m, api_key:hunter22}}",
        "models: {m: {provider: openai, model: m, api_key: [hunter22]}}",
        "models: {m: {provider: openai, model: m, api_key: *hunter22}}",
        'models: {m: {provider: openai, model: m, api_key: "hunter22}}',
        'models: {m: {provider: openai, model: m, base_url: "http://me:hunter22@localhost"}}',
        'models: {m: {provider: "${SECRET}"}}',
        "store: mysql://me:hunter22@localhost/db",
        "tools: {t: {mcp: {url: 'http://localhost', env: {A: hunter22}}}}",
        helper('route: "${SECRET}", ram: {hold: "${SECRET}"}'),
    ],
)
def test_no_fault_shows_a_secret(project, monkeypatch, text):
    if "SECRET" in text:
        monkeypatch.setenv("SECRET", "hunter22" * 20)
    assert "hunter22" not in project.faults(text)


def test_what_is_no_config_file_is_named_as_such(project):
    project.file.write_bytes(b"SQLite format 3\0")
    for path, told in [
        (project.file, "is a store"),
        (project.folder, "directory"),
        ("no.yaml", "brains init"),
    ]:
        with pytest.raises(ConfigError, match=told):
            load(path)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("agents: {A: {brains: {B: {replicas: true}}}}", "B.replicas: This takes a number, not true."),
        ("agents: {A: {brains: {B: {recall: {tokens: False}}}}}", "tokens: This takes a number, not False."),
        ("fade_after: true", "fade_after: This takes a number"),
        ("models: {m: {context: true}}", "m.context: This takes a number"),
        ("rom: {r: {command: date, every: true}}", "r.every: This takes a number"),
        ("limits: {lease: inf}", "lease: This takes a finite number"),
        ("models: {m: {price: {input: inf, output: 1}}}", "input: This takes a finite number"),
    ],
)
def test_what_only_converts_to_a_number_is_refused(project, text, fault):
    assert fault in project.faults(text)
