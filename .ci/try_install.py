"""Install Brains as a user would, outside the checkout, and use it from another folder.

    python .ci/try_install.py wheel|git [--default-model]

Dependencies are the newest that pyproject.toml allows, but for torch, whose pin spares a CUDA build. The git
form installs what is committed. Once the models are cached, everything runs with HF_HUB_OFFLINE=1.
The tutorial is followed from its own text, with a scripted model on loopback.
The quickstart gets a tiny model, which shows that it runs. With the default one, its answer is checked too.
"""

import argparse
import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT))  # For the tutorial's reader and model, which import nothing of Brains.
TORCH = "torch==2.13.0"
TINY = "{provider: local, model: HuggingFaceTB/SmolLM2-135M-Instruct, max_tokens: 48}"
PATIENCE = 3600
IMPORT_ALL = """# Every module but those of PostgreSQL and LangGraph, to show that none needs an extra.
import importlib, pkgutil
for top in map(importlib.import_module, ("ltm", "rom", "brains", "runtime")):
    for module in pkgutil.walk_packages(top.__path__, f"{top.__name__}."):
        if not {"postgres", "langgraph", "__main__", "configs"} & set(module.name.split(".")):
            importlib.import_module(module.name)
"""


class Installation:
    def __init__(self, home: Path) -> None:
        self.home, self.bin, self.folder = home, home / "venv" / "bin", home / "project"
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("PYTHON", "BRAINS_", "PIP_CONSTRAINT"))
        }
        self.folder.mkdir()
        venv.create(home / "venv", with_pip=True)

    @property
    def packages(self) -> Path:
        return next(self.home.glob("venv/lib/*/site-packages"))

    def run(self, program: str, *arguments: object) -> str:
        words, started = [*map(str, arguments)], time.monotonic()
        done = subprocess.run(**self.command(program, *words), timeout=PATIENCE)
        print(f"{time.monotonic() - started:5.0f} s  {program} {' '.join(words).splitlines()[0]}", flush=True)
        expect(done.returncode == 0, f"That exited with {done.returncode}: {done.stdout}")
        return done.stdout

    def json(self, *arguments: object):
        return json.loads(self.run("brains", *arguments, "--json"))

    def command(self, program: str, *words: str) -> dict:
        place = {"cwd": self.folder, "env": self.environment}
        return {"args": [self.bin / program, *words], "stdout": subprocess.PIPE, "text": True, **place}


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        sys.exit(otherwise)


def files_in(folder: Path) -> set[str]:
    files = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix() for path in files}


def install(here: Installation, source: str) -> None:
    requirement: object = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        here.run("pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", here.home, ROOT)
        [requirement] = here.home.glob("*.whl")
    here.run("pip", "install", "--quiet", "--no-compile", requirement, TORCH)
    here.run("pip", "check")
    for package in ("ltm", "rom", "brains", "runtime"):
        missing = files_in(ROOT / package) - files_in(here.packages / package)
        expect(not missing, f"These files of {package} were not installed: {missing}")
    here.run("python", "-c", IMPORT_ALL)


def try_starter(here: Installation) -> None:
    here.run("brains", "init")
    here.run("brains", "check", "brains.yaml", "--offline")
    here.run("brains", "run", "brains.yaml", "--quiet")
    [hit, *_] = here.json("mem", "search", "How do I unlock the door?", "--mode", "vector")["hits"]
    expect("shed" in hit["item"]["text"], f"The search found {hit}.")


def try_tutorial(here: Installation) -> None:
    from tests.support.tutorial import follow_tutorial

    folder, environment, started = here.home / "tutorial", here.environment.copy(), time.monotonic()

    def run(program: str, *words: str) -> tuple[int, str]:
        command = here.command(program, *words) | {"cwd": folder, "env": environment}
        done = subprocess.run(**command, stderr=subprocess.STDOUT, timeout=PATIENCE)
        return done.returncode, done.stdout

    folder.mkdir()
    follow_tutorial(folder, run, environment.__setitem__)
    print(f"{time.monotonic() - started:5.0f} s  the tutorial", flush=True)


def fetch_quickstart(here: Installation, default_model: bool) -> None:
    for file in (here.packages / "runtime" / "configs").glob("quickstart.*"):
        shutil.copy(file, here.folder)
    if not default_model:
        config = here.folder / "quickstart.yaml"
        expect(
            "{provider: local}" in config.read_text(), "The quickstart no longer names its model that way."
        )
        config.write_text(config.read_text().replace("{provider: local}", TINY))
    here.run("brains", "check", "quickstart.yaml")


def try_quickstart(here: Installation, default_model: bool) -> None:
    summary = here.json("run", "quickstart.yaml")
    answer = summary["said"][-1]
    print(f"         {answer['speaker']}: {answer['text']!r}")
    expect(answer["speaker"] == "Office:Guide" and summary["output_tokens"], f"The run gave {summary}.")
    if default_model:
        expect("Casa Verde" in answer["text"] and "Marta" in answer["text"], "That answer is wrong.")
        memories = here.json("mem", "list", "--store", "quickstart.db")
        expect(any(memory["version"] > 1 for memory in memories), "No memory was corrected.")
    here.run("brains", "store", "verify", "--store", "quickstart.db")


def try_server(here: Installation) -> None:
    token = here.environment["BRAINS_TOKEN"] = secrets.token_urlsafe()
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(path: str) -> bytes:
        request = urllib.request.Request(url + path, headers={"Authorization": f"Bearer {token}"})
        with browser.open(request, timeout=60) as response:
            return response.read()

    inspector = here.packages / "runtime" / "server" / "inspector"
    with subprocess.Popen(**here.command("brains", "serve", "--port", "0")) as server:
        try:
            url = server.stdout.readline().rpartition(" ")[2].strip()
            expect(url, "brains serve did not start.")
            for file in files_in(inspector):
                served = get(file.removesuffix("index.html"))
                expect(served == (inspector / file).read_bytes(), f"The server changed {file}.")
            hits = json.loads(get("api/v1/search?query=rubbish+collection&mode=vector"))["hits"]
            expect("bins" in hits[0]["item"]["text"], f"The API found {hits}.")
        finally:
            server.terminate()
    expect(server.returncode == 0, f"brains serve exited with {server.returncode}.")
    print(f"         brains serve: {len(files_in(inspector))} files of the inspector, and a search")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("source", choices=["wheel", "git"])
    parser.add_argument("--default-model", action="store_true")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        here = Installation(Path(home))
        install(here, asked.source)
        try_starter(here)
        fetch_quickstart(here, asked.default_model)
        here.environment["HF_HUB_OFFLINE"] = "1"
        try_tutorial(here)
        try_quickstart(here, asked.default_model)
        try_server(here)
    print(f"Installed from {asked.source}, it works.")


if __name__ == "__main__":
    main()
