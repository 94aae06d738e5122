"""Run with `pytest`. The harness gives one brain a real, temporary store, and downloads nothing."""

from filing import Notebook

from brains.testing import Harness


def test_a_second_note_on_a_topic_is_a_new_version():
    with Harness(Notebook, address="Home:Notebook") as harness:
        harness.run("Spare key: Under the mat.")
        outcome = harness.run("Spare key: In the shed.")

        assert outcome.said[0].text == "Filed as Home:Notebook:SpareKey:2"
        versions = harness.store.history("Home:Notebook:SpareKey")
        assert [memory.text for memory in versions] == ["Under the mat.", "In the shed."]


def test_a_note_without_a_topic_is_not_filed():
    with Harness(Notebook) as harness:
        assert harness.run("Hello").wrote == []
