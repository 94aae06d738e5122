"""A typed Python function as a tool."""

import inspect
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial, wraps
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, cast, get_type_hints, overload

import docstring_parser
import pydantic_core
import trio
from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, ValidationError, create_model

from brains.errors import ToolError
from brains.models.base import ToolSpec
from brains.tools.base import BuiltIn, Tool
from rom.bridge import bridged
from rom.sources import call

if TYPE_CHECKING:
    from brains.cycle import Cycle

Function = Callable[..., Any]
F = TypeVar("F", bound=Function)


@dataclass(frozen=True)
class FunctionTool(Tool):
    """What `tool` makes of a function. It can still be called, in a test or by other code."""

    _function: Function
    _arguments: "_Arguments"

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._function(*arguments, **keywords)

    def _check(self, arguments: dict[str, Any]) -> None:
        self._arguments.validate(arguments)


def _heeding_a_stated_false(make: F) -> F:
    """A tool that takes the cycle is replayed, unless `idempotent=False` is spelt out."""

    @wraps(make)
    def tool(*function: Function, **options: Any) -> Any:
        if not function or function[0] is None:
            return partial(tool, **options)
        made = make(*function, **options)
        return replace(made, outside=True) if options.get("idempotent") is False else made

    return cast(F, tool)


@overload
def tool(
    function: Function,
    /,
    *,
    name: str = ...,
    idempotent: bool = ...,
    timeout: float = ...,
    approve: bool = ...,
) -> FunctionTool: ...
@overload
def tool(
    *, name: str = ..., idempotent: bool = ..., timeout: float = ..., approve: bool = ...
) -> Callable[[Function], FunctionTool]: ...
@_heeding_a_stated_false
def tool(
    function: Function | None = None,
    /,
    *,
    name: str = "",
    idempotent: bool = False,
    timeout: float = Tool.timeout,
    approve: bool = False,
) -> FunctionTool | Callable[[Function], FunctionTool]:
    """Make a tool of `function`, whose types and docstring tell the model how to call it.

        @tool(approve=True)
        def refund(order: int) -> str:
            "Pay an order back."

    - `name` is what the model calls it. The default is the function's.
    - `idempotent=True` says that it may safely run again after a crash cut it off, or beside other calls.
    - `timeout` is the most seconds that a call may take.
    - `approve=True` makes each call wait for a person to allow it.

    A plain function runs on a thread. An `async` one may await trio, asyncio or both.

    A first parameter named `cycle` receives the running cycle. Like `think`, such a function runs again
    whenever its cycle resumes, and its `cycle.*` calls are replayed. If it also acts on the world, spell out
    `idempotent=False`: then it runs at most once.

    Raises `TypeError` for a name that is not plain ASCII, a parameter without a type that JSON can carry, or
    a plain function that takes the cycle.
    """
    if not callable(function):
        raise TypeError(f"@tool takes keywords only: write @tool(name={function!r})")
    name = name or getattr(function, "__name__", "")
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise TypeError(f"Models cannot call a tool named {name!r}: give @tool(name=...) a plain ASCII name.")

    parameters = list(inspect.signature(function).parameters.values())
    takes_cycle = bool(parameters) and parameters[0].name == "cycle"
    if takes_cycle and not inspect.iscoroutinefunction(function):
        raise TypeError(f"Tool {name} takes the cycle, so it must be async: write `async def`.")
    arguments = _Arguments(name, function, parameters[1:] if takes_cycle else parameters)
    is_ours = str(getattr(function, "__module__", "")).startswith("brains.")
    through: Callable[[Awaitable[object]], Awaitable[object]] = (lambda work: work) if is_ours else bridged

    async def run(cycle: "Cycle", given: dict[str, Any]) -> str:
        leading = [cycle] if takes_cycle else []
        # A limiter of its own, since a thread that hangs would keep a place in trio's shared one for ever.
        limiter = trio.CapacityLimiter(1)
        result = await call(partial(function, *leading, **arguments.validate(given)), limiter, through)
        return result if isinstance(result, str) else pydantic_core.to_json(result, fallback=str).decode()

    return FunctionTool(
        arguments.spec,
        run,
        function,
        arguments,
        outside=not takes_cycle,
        idempotent=idempotent,
        timeout=timeout,
        approve=approve,
    )


def built_in(function: Function, *, idempotent: bool = False) -> BuiltIn:
    made = tool(function)
    return BuiltIn(made.spec, made.run, outside=False, idempotent=idempotent)


reading = partial(built_in, idempotent=True)
"""For a built-in tool that changes nothing."""


class _Arguments:
    """A function's parameters, as a schema for the model and a check on what it sends."""

    def __init__(self, name: str, function: Function, parameters: list[inspect.Parameter]) -> None:
        # Fields are numbered, because pydantic keeps names such as `json` and `schema` for itself.
        self._names = {f"field{n}": parameter.name for n, parameter in enumerate(parameters)}
        fields: dict[str, Any] = {
            field: _field(name, function, parameter)
            for field, parameter in zip(self._names, parameters, strict=True)
        }
        config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
        try:
            self._model: type[BaseModel] = create_model(name, __config__=config, **fields)
            schema = _without_titles(self._model.model_json_schema())
        except PydanticUserError as error:
            raise TypeError(
                f"Tool {name} has a parameter that JSON cannot carry: use str, numbers, bool, lists, "
                "dicts, enums, dataclasses or pydantic models."
            ) from error
        doc = docstring_parser.parse(inspect.getdoc(function) or "")
        for described in doc.params:
            if described.description and described.arg_name in schema["properties"]:
                schema["properties"][described.arg_name].setdefault("description", described.description)
        self.spec = ToolSpec(name, (doc.description or "").strip(), schema)

    def validate(self, given: dict[str, Any]) -> dict[str, Any]:
        try:
            values = self._model.model_validate(given)
        except ValidationError as error:
            faults = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            takes = ", ".join(self._names.values()) or "no arguments"
            raise ToolError(f"Wrong arguments. {faults}. {self.spec.name} takes: {takes}.") from None
        return {name: getattr(values, field) for field, name in self._names.items()}


def _field(name: str, function: Function, parameter: inspect.Parameter) -> tuple[Any, Any]:
    if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
        raise TypeError(f"Tool {name} cannot take `{parameter}`: a model passes each argument by its name.")
    if parameter.annotation is parameter.empty:
        raise TypeError(f"Tool {name} needs a type for each parameter: write `{parameter.name}: str`, say.")
    # Resolved one by one, since the annotations of `cycle` and of the result need not resolve.
    holder = type("Holder", (), {"__annotations__": {"it": parameter.annotation}})
    try:
        namespace = getattr(inspect.unwrap(function), "__globals__", {})
        annotation = get_type_hints(holder, namespace, include_extras=True)["it"]
    except NameError as error:
        raise TypeError(f"Tool {name}, parameter {parameter.name}: {error}. Import it at the top.") from None
    default = ... if parameter.default is parameter.empty else parameter.default
    return Annotated[annotation, Field(alias=parameter.name)], default


def _without_titles(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_without_titles(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    compact = {}
    for key, value in schema.items():
        if key in ("properties", "$defs"):
            compact[key] = {name: _without_titles(inner) for name, inner in value.items()}
        elif key != "title":
            compact[key] = (
                value if key in ("default", "const", "enum", "examples") else _without_titles(value)
            )
    return compact
