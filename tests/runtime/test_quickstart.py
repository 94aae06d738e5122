from pathlib import Path

from brains.testing import ScriptedModel, WordEmbedder
from runtime import Swarm

CONFIG = Path(__file__).parents[2] / "configs" / "quickstart.yaml"


def literal(request):
    text = request.turns[-1].text
    match request.schema and request.schema["required"]:
        case ["facts", "intent"]:
            return {"facts": [{"fact": text.rpartition(": ")[2], "keyword": "Note"}]}
        case ["relation"]:
            return {"relation": "changed" if text.count("dinner") == 2 else "separate"}
        case ["can_both_be_true"]:
            return {"can_both_be_true": False}
    return "Done."


async def test_the_guide_is_shown_rom_and_the_corrected_memory_but_no_note(tmp_path):
    model = ScriptedModel(literal)
    model.small = True
    parts = {"store": tmp_path / "demo.db", "models": {"default": model}, "embedder": WordEmbedder()}
    summary = await Swarm.from_yaml(CONFIG, **parts).run()
    assert summary.ok
    assert summary.said[-1].speaker == "Office:Guide"
    prompt = "\n".join(turn.text for turn in model.requests[-1].turns)
    assert "Casa Verde" in prompt
    assert "Marta" in prompt
    assert "Harbour Grill" not in prompt
    assert "Change of plan" not in prompt
