"""From messages to tokens, by the model's own chat template."""

import json
import re
from typing import Any

from tokenizers import Tokenizer

from brains.models.base import ModelRefused

_SLOT = re.compile(r"\ue000(\d+)\ue001")


class ChatTemplate:
    """The template sees only numbered slots, so no text can steer it or spell a special token."""

    def __init__(self, tokenizer: Any) -> None:
        if not tokenizer.chat_template:
            raise ModelRefused("it has no chat template. Choose an instruct model.")
        self._tokenizer = tokenizer
        self._special: dict[str, int] = {
            token.content: number for number, token in tokenizer.added_tokens_decoder.items()
        }
        longest_first = sorted(self._special, key=len, reverse=True)
        self._marks = re.compile(f"({'|'.join(map(re.escape, longest_first))})")
        plain: dict[str, Any] = {"added_tokens": [], "truncation": None, "padding": None}
        spec = json.loads(tokenizer.backend_tokenizer.to_str()) | plain
        self.plain: Tokenizer = Tokenizer.from_str(json.dumps(spec))

    def encode(self, messages: list[dict[str, str]]) -> list[int]:
        tokens: list[int] = []
        for piece in self._marks.split(self._render([message["role"] for message in messages])):
            if piece in self._special:
                tokens.append(self._special[piece])
            else:
                text = _SLOT.sub(lambda slot: messages[int(slot[1])]["content"], piece)
                tokens += self.plain.encode(text, add_special_tokens=False).ids
        return tokens

    def _render(self, roles: list[str]) -> str:
        from jinja2 import TemplateError

        slots = [{"role": role, "content": f"\ue000{number}\ue001"} for number, role in enumerate(roles)]
        try:
            return self._apply(slots)
        except TemplateError:
            if roles[:2] != ["system", "user"]:
                raise
            system, user, *rest = slots  # Some templates have no system role.
            return self._apply([user | {"content": f"{system['content']}\n\n{user['content']}"}, *rest])

    def _apply(self, messages: list[dict[str, str]]) -> str:
        options = {"tokenize": False, "add_generation_prompt": True, "enable_thinking": False}
        prompt = str(self._tokenizer.apply_chat_template(messages, **options))
        # Some templates open the tag whatever they are told. The reply would then begin with reasoning.
        return prompt + "\n</think>\n\n" if prompt.rstrip().endswith("<think>") else prompt
