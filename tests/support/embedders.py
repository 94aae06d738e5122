"""An embedder that a test can hold up."""

import threading

from brains.testing import WordEmbedder


class GatedEmbedder(WordEmbedder):
    """Stops at a text with the word "slow" until its `gate` is set."""

    def __init__(self):
        super().__init__()
        self.entered, self.gate = threading.Event(), threading.Event()
        self.thread = None

    def encode(self, texts):
        if any("slow" in text for text in texts):
            self.thread = threading.current_thread()
            self.entered.set()
            assert self.gate.wait(120)
        return super().encode(texts)

    def finish(self):
        """Let the thread that comes to the gate through, and wait for it to end."""
        self.gate.set()
        assert self.entered.wait(60)
        self.thread.join(60)
        assert not self.thread.is_alive()
