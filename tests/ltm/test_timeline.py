import subprocess
from datetime import UTC, datetime

import pytest

from brains.testing import WordEmbedder
from ltm import LTM, Conflict, NotFound


def say(store, thread, *texts):
    return [store.timeline.append(thread, "Ana", text) for text in texts]


def texts(blocks):
    return [block.text for block in blocks]


def git(folder, *arguments):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def commit(folder):
    git(folder, "commit", "--allow-empty", "--no-verify", "--no-gpg-sign", "-m", "Work")
    return git(folder, "rev-parse", "HEAD")


def test_when_a_thing_was_said_is_apart_from_when_it_was_stored(store, clock):
    block = store.timeline.append("chat", "Ana", "I moved.", at="2020-05-01T10:00:00+01:00")
    assert (block.at, block.committed_at) == (datetime(2020, 5, 1, 9, tzinfo=UTC), clock.now)
    assert store.timeline.get(block.id) == block
    assert store.timeline.list(as_of="2021-01-01") == []


def test_a_branch_shares_its_past_without_copying_it(store):
    _, second, _ = say(store, "chat", "one", "two", "three")
    fork = store.timeline.branch(second.id)
    [other] = say(store, fork, "other")
    say(store, store.timeline.branch(other.id, "deeper"), "deepest")
    say(store, fork, "later")
    assert other.parent == second.id
    assert texts(store.timeline.list("chat")) == ["one", "two", "three"]
    assert texts(store.timeline.list("deeper")) == ["one", "two", "other", "deepest"]
    assert len(store.timeline.list()) == 6
    assert store.timeline.threads() == ["chat", "chat@2", "deeper"]


def test_pages_run_across_the_point_of_a_branch(store):
    blocks = say(store, "chat", "one", "two", "three")
    say(store, store.timeline.branch(blocks[1].id, "fork"), "four", "five")
    assert texts(store.timeline.list("fork", limit=3)) == ["two", "four", "five"]
    assert texts(store.timeline.list("fork", after=blocks[0].id, limit=2)) == ["two", "four"]
    assert texts(store.timeline.list("fork", before=5, limit=2)) == ["two", "four"]


def test_a_branch_needs_a_real_block_and_a_free_name(store):
    [block] = say(store, "chat", "one")
    with pytest.raises(Conflict, match="another name"):
        store.timeline.branch(block.id, "chat")
    with pytest.raises(NotFound):
        store.timeline.branch(10**30)
    assert store.timeline.branch(block.id) != store.timeline.branch(block.id)


def test_blocks_follow_the_workspace_from_commit_to_commit(location, tmp_path):
    git(tmp_path, "init")
    with LTM(location, embedder=WordEmbedder(), workspace=tmp_path) as store:
        say(store, "chat", "before any")
        first = commit(tmp_path)
        say(store, "chat", "first")
        second = commit(tmp_path)
        say(store, "chat", "second")
        git(tmp_path, "checkout", first)
        say(store, "chat", "back")
        assert [block.git for block in store.timeline.list()] == [None, first, second, first]
        assert texts(store.timeline.list(git=first[:8].upper())) == ["first", "back"]


def test_all_else_works_where_git_is_not_installed(location, tmp_path, monkeypatch):
    git(tmp_path, "init")
    commit(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    with LTM(location, embedder=WordEmbedder(), workspace=tmp_path) as store:
        assert say(store, "chat", "one")[0].git is None
