"""Eight-bit weights and their cache. The checks run in a child, because torch must not meet FAISS."""

import os
import subprocess
import sys


def test_eight_bit_models_agree_with_float32_and_are_converted_once(tmp_path):
    command = [sys.executable, "-m", "tests.brains.models.int8_checks", tmp_path]
    env = os.environ | {"HF_ASSETS_CACHE": str(tmp_path / "assets")}
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Set HF_ASSETS_CACHE") == 1
