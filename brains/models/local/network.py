"""The neural network: tokens in, and scores for the next token out."""

from pathlib import Path
from typing import Any

import torch
import transformers

from brains.models.local import attention, int8
from brains.models.local.prefixes import CachedPrefix


class Network:
    """A model's weights, on a GPU if there is one. `quantise` asks for eight bits on a CPU."""

    def __init__(self, folder: Path, quantise: bool) -> None:
        self.device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
        self._model: Any = transformers.AutoModelForCausalLM.from_pretrained(
            folder, dtype="auto", use_safetensors=True, trust_remote_code=False
        )
        self._model.requires_grad_(False)
        if self.device.type != "cpu":
            self._model.to(self.device)
        elif quantise:
            int8.quantise(self._model, folder)
        else:
            self._model.to(torch.float32)  # Most CPUs only emulate 16-bit floats.
        if self.device.type == "cpu":
            attention.install()
        self.config = self._model.config.get_text_config()
        self.ends = self._model.generation_config.eos_token_id

    @torch.inference_mode()
    def read(self, reading: CachedPrefix, tokens: list[int], keep: int) -> torch.Tensor:
        """Extend the reading, and return the scores that follow each of its last `keep` tokens."""
        batch = torch.tensor([tokens], device=self.device)
        output = self._model(batch, cache=reading.cache, use_cache=True, logits_to_keep=keep)
        reading.tokens += tokens
        scores: torch.Tensor = output.logits[0, -keep:].float().cpu()
        return scores
