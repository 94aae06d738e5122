"""What JSON schemas describe: the config, the routes, and the tools. Only their meaning is kept."""

import json

from brains.tools.choice import BUILT_IN, GROUPS
from runtime.server.mcp import TOOLS
from tests.release.surface.pins import REQUIRED, default
from tests.support.cli import brains


class Schemas:
    def __init__(self, root):
        self.found = {}
        self._root = root

    def takes(self, name, schema, required=False):
        """A line for each key of an input."""
        choices = self._choices(schema)
        traits = self.found.setdefault(name, set())
        traits |= {f"takes={kind}" for kind in _kinds(choices)} | ({REQUIRED} if required else set())
        traits |= {default(choice["default"]) for choice in choices if _is_plain(choice.get("default", {}))}
        objects = [choice for choice in choices if "properties" in choice]
        for choice in objects:
            for key, inner in choice["properties"].items():
                self.takes(f"{name}.{key}", inner, len(objects) == 1 and key in choice.get("required", ()))
        for choice in choices:
            for suffix, word in ((".*", "additionalProperties"), ("[]", "items")):
                if isinstance(choice.get(word), dict):
                    self.takes(name + suffix, choice[word])
            for case in choice.get("allOf", ()):
                if "if" in case:
                    [(key, value)] = case["if"]["properties"].items()
                    own = {k: inner for k, inner in case["then"]["properties"].items() if inner is not True}
                    self.takes(f"{name}<{key}={value['const']}>", case["then"] | {"properties": own})

    def gives(self, name, schema):
        """A line for each object of an output, with its fields."""
        for choice in self._choices(schema):
            for key, inner in choice.get("properties", {}).items():
                self.found.setdefault(name, set()).add(
                    f"{key}={'|'.join(sorted(_kinds(self._choices(inner))))}"
                )
                self.gives(f"{name}.{key}", inner)
            if "items" in choice:
                self.gives(f"{name}[]", choice["items"])

    def _choices(self, schema):
        """The schema and each of its alternatives, with references followed."""
        if schema is True:
            return []
        inner = [*schema.get("anyOf", ()), *schema.get("oneOf", ())]
        if "$ref" in schema:
            target = self._root
            for key in schema["$ref"].split("/")[1:]:
                target = target[key]
            inner.append(target)
        return [schema, *(choice for each in inner for choice in self._choices(each))]


def _kinds(choices):
    kinds = set()
    for choice in choices:
        values = choice.get("enum") or ([choice["const"]] if "const" in choice else [])
        types = choice.get("type", [])
        kinds |= {f"'{value}'" for value in values} or ({types} if isinstance(types, str) else set(types))
    return kinds or {"any"}


def _is_plain(value):
    return not isinstance(value, dict)


def config():
    schema = brains("check", "--schema").json
    schemas = Schemas(schema)
    schemas.takes("config", schema)
    return schemas.found | {f"tool group {name}": set(tools) for name, tools in GROUPS.items()}


def tools():
    found = {}
    for place, offered in (("tool", BUILT_IN), ("mcp", TOOLS)):
        for name, tool in offered.items():
            schemas = Schemas(tool.spec.parameters)
            schemas.takes(f"{place} {name}", tool.spec.parameters)
            found |= schemas.found
    return found


def routes(client):
    document = client.get("/openapi.json").json()
    schemas = Schemas(document)
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            name = f"http {path} {method.upper()}"
            schemas.found[name] = set()
            for each in operation.get("parameters", ()):
                schemas.takes(f"{name} {each['in']}:{each['name']}", each["schema"], each["required"])
            if body := operation.get("requestBody"):
                schemas.takes(
                    f"{name} body", body["content"]["application/json"]["schema"], body.get("required", False)
                )
            for status, response in operation["responses"].items():
                failure = status == "default"
                if not failure:
                    schemas.found[name] |= {
                        f"status={status}",
                        *(f"header={h}" for h in response.get("headers", ())),
                    }
                for content in response.get("content", {}).values():
                    schemas.gives("http error" if failure else f"{name} ->", content["schema"])
    return schemas.found


def events(client):
    """The fields of each event, from the stream of a store that has them all."""
    found, latest = {}, client.get("/timeline").json()["items"][0]["commit"]
    with client.stream("GET", "/stream", params={"after": 0}) as stream:
        for line in stream.iter_lines():
            field, _, value = line.partition(": ")
            if field == "event":
                name = value
            elif field == "data":
                found.setdefault(f"http stream {name}", set(json.loads(value)))
                if name == "tick" and json.loads(value)["commit"] >= latest:
                    return found
    raise AssertionError("The stream ended.")
