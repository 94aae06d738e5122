"""The type that an answer must have."""

from typing import Any

from pydantic import BaseModel, RootModel, create_model


class Shape:
    """A result type as a JSON Schema. Providers want an object, so any other type is wrapped in one."""

    def __init__(self, result: type) -> None:
        is_model = isinstance(result, type) and issubclass(result, BaseModel)
        self._wrapped = not is_model or issubclass(result, RootModel)
        model: Any = create_model("Answer", answer=(result, ...)) if self._wrapped else result
        self._model = model
        self.schema: dict[str, Any] = self._model.model_json_schema()

    def parse(self, text: str) -> Any:
        value = self._model.model_validate_json(text[max(text.find("{"), 0) : text.rfind("}") + 1 or None])
        return value.answer if self._wrapped else value
