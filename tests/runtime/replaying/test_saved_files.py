"""Cycles that are saved to a file replay without their store."""

from functools import partial

import pytest
import trio

from ltm import InvalidInput, MemId, NotFound
from ltm.memory import tiers
from ltm.memory.versions import Author
from ltm.store import database_of
from tests.support.steelworks import CHEAP, PRICE, after_asking, replay, texts


def test_a_saved_file_has_only_what_its_cycles_saw_and_needs_no_store(works, tmp_path):
    with after_asking(works, "My zebra is ill.", "What does steel cost?", "My yak is well.") as swarm:
        swarm.store.update(PRICE, "Steel costs 555.")
        swarm.store.create("Ops:Buyer:Other", "Unseen.")
        replay(swarm, [2], save=(file := tmp_path / "case.jsonl"))
        with pytest.raises(InvalidInput, match="another name"):
            replay(swarm, [2], save=file)
        with pytest.raises(NotFound, match="no cycle 1"):
            replay(swarm, [1], file=file)
    assert file.stat().st_mode & 0o077 == 0
    assert [word in file.read_text() for word in ("zebra", "900", "yak", "costs 555", "Unseen")] == [
        1,
        1,
        0,
        0,
        0,
    ]
    works.location = str(tmp_path / "absent.db")
    (result,) = replay(works.swarm({"instructions": "Be a pirate."}), file=file, assume=CHEAP)
    assert texts(result.after.said) == ["Ahoy: 90"]
    assert works.model.requests[-1].turns[1:3] == works.model.requests[1].turns[1:3]
    with pytest.raises(NotFound, match="no store"):
        replay(works.swarm())
    assert not (tmp_path / "absent.db").exists()


def test_a_saved_file_lacks_what_was_forgotten_before_and_is_refused_once_edited(works, tmp_path):
    with after_asking(works, "I keep a zebra. I live in Leeds.") as swarm:
        for name, text in (("Pet", "I keep a zebra."), ("Home", "I live in Leeds.")):
            mention = partial(
                tiers.mention, id=MemId("Ops", "Rep", name), text=text, by=Author("Ops:Rep", None, 1)
            )
            database_of(swarm.store).write(mention)
        swarm.store.forget("Ops:Rep:Pet")
        swarm.send("Ops:Rep", "Hello.", thread="t")
        trio.run(swarm.run)
        assert not replay(swarm, [1])[0].requests
        replay(swarm, [2], save=(file := tmp_path / "case.jsonl"))
        assert ("Leeds" in file.read_text(), "zebra" in file.read_text()) == (True, False)
        assert not replay(swarm, file=file)[0].requests
        file.write_text(file.read_text().replace('"hash":"', '"hash":"0'))
        with pytest.raises(InvalidInput, match="edited"):
            replay(swarm, file=file)
