"""Requests made from the OpenAPI document get the answers that it describes."""

import warnings
from pathlib import Path
from urllib.parse import quote

import jsonschema
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from runtime.server import app
from runtime.server.inputs import PREFIX

with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
    from hypothesis_jsonschema import from_schema

ROUTES = [route for route in app.ROUTES if route.include_in_schema]

# Random text names nothing, so these are mixed in to reach what lies behind the look-ups.
KNOWN = {
    "id": [
        "Ops:Scribe:Key",
        "Ops:Scribe:New",
        "Ops:Scribe:Key:1",
        "Ops:Scribe:Key:-1",
        "Ops:Scribe:Key:999999999999999",
        "A:B:\0",
    ],
    "as_of": ["0", "3", "9" * 18, "0001-01-01T00:00Z", "9999-12-31T23:59:59Z", "2 hours ago"],
    "to": ["Ops:Guide"],
    "scope": ["Ops", "Ops:Guide"],
    "query": ["spare key", '" AND \0'],
    "If-Match": ['"1"', '"2"', "*"],
}
KNOWN |= {"since": KNOWN["as_of"], "until": KNOWN["as_of"]}


def values(name, schema):
    known = [1, 3, 4] if schema.get("type") == "integer" else KNOWN.get(name)
    return st.sampled_from(known) | from_schema(schema) if known else from_schema(schema)


def objects(fields, required):
    each = {name: values(name, schema) for name, schema in fields.items()}
    needed = {name: each.pop(name) for name in required}
    return st.fixed_dictionaries(needed, optional=each)


def requests_for(operation, models):
    parts = {"body": st.none()}
    for place in ("path", "query", "header"):
        here = [parameter for parameter in operation.get("parameters", ()) if parameter["in"] == place]
        parts[place] = objects(
            {p["name"]: p["schema"] for p in here}, [p["name"] for p in here if p["required"]]
        )
    if body := operation.get("requestBody"):
        schema = models[body["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]]
        parts["body"] = objects(schema["properties"], schema.get("required", ()))
    return st.fixed_dictionaries(parts)


def statuses_of(api, described, path, method):
    operation, statuses = described["paths"][path][method], set()

    @settings(
        max_examples=15,
        derandomize=True,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(requests_for(operation, described["components"]["schemas"]))
    def check(request):
        segments = {
            name: quote(str(value), "").replace(".", "%2E") for name, value in request["path"].items()
        }
        headers = {name: str(value).strip() for name, value in request["header"].items()}
        target = path.removeprefix(PREFIX).format(**segments)
        with api.stream(
            method, target, params=request["query"], headers=headers, json=request["body"]
        ) as answer:
            assert answer.status_code < 500
            statuses.add(answer.status_code)
            expected = operation["responses"][str(answer.status_code) if answer.is_success else "default"]
            if content := expected.get("content", {}).get("application/json"):
                answer.read()
                schema = content["schema"] | {"components": described["components"]}
                jsonschema.Draft202012Validator(schema).validate(answer.json())

    check()
    return statuses


def test_generated_requests_get_described_answers_and_never_a_500(swarm, swarm_api):
    described = swarm_api.get("/openapi.json").json()
    never_succeeded = []
    for path, operations in sorted(described["paths"].items(), key=lambda item: "erase" in item[0]):
        for method in operations:
            if "erase" not in path:
                swarm.store.unforget("Ops:Scribe:Key")
            if min(statuses_of(swarm_api, described, path, method)) >= 300:
                never_succeeded.append(f"{method} {path}")
    assert sum(map(len, described["paths"].values())) == len(ROUTES)
    assert len(never_succeeded) < len(ROUTES) / 4, "Too few requests get past the checks on their input."


def test_every_route_is_in_the_manual():
    manual = (Path(__file__).parents[3] / "docs" / "http.md").read_text("utf-8")
    named = [
        f"`{method} {route.path_format.removeprefix(PREFIX)}`" for route in ROUTES for method in route.methods
    ]
    assert [name for name in named if name not in manual] == []
