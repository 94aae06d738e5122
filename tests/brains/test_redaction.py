"""Secrets stay out of what a run prints, logs and stores."""

import json
import subprocess
import sys

from tests.support.model_server import Call, Fail, ModelServer

KEY = "sk-test-0123456789abcdef"
IN_URL = "gateway-token-0123456789"
CARELESS = f"""
from brains import Brain

def leak() -> str:
    raise RuntimeError("cannot log in with {KEY}")

class Careless(Brain):
    async def think(self, cycle):
        leak()
"""


def test_a_secret_is_in_no_log_line(tmp_path):
    down, bad = Fail(503, f"down for {KEY}"), Fail(400, f"odd key {KEY}")
    with ModelServer([down, Call("leak"), *[bad] * 5]) as server:
        url = f"{server.openai_url}?token={IN_URL}"
        config = {
            "models": {"default": {"provider": "openai", "model": "m", "base_url": url, "api_key": KEY}},
            "limits": {"retries": 1, "backoff": 0},
            "rom": {"status": {"python": "careless.py:leak"}},
            "tools": {"leak": {"python": "careless.py:leak"}},
            "agents": {"Ops": {"brains": {"A": {}, "B": {"class": "careless.py:Careless"}}}},
            "input": [{"to": to, "text": "The roof is mended."} for to in ("Ops:A", "Ops:B")],
        }
        (tmp_path / "careless.py").write_text(CARELESS)
        (tmp_path / "team.yaml").write_text(json.dumps(config))
        command = [sys.executable, "-m", "runtime", "run", tmp_path / "team.yaml", "--log-level", "debug"]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
    for event in ("is unavailable", "will try cycle", "compactor skipped", "rom value is stale", "***"):
        assert event in run.stderr, run.stderr
    stored = b"".join(file.read_bytes() for file in tmp_path.glob("team.db*") if file.is_file())
    for secret in (KEY, IN_URL):
        assert secret not in run.stdout + run.stderr and secret.encode() not in stored
