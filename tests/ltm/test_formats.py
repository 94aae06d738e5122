"""Whatever a migration adds is exported, backed up and numbered, and reaches the rows of older stores."""

import json

import pytest

from brains.testing import WordEmbedder
from ltm import LTM
from ltm.db import schema
from ltm.db.postgres import transaction
from ltm.store import database_of
from tests.release.format_1.team import EXPORT, copy_to
from tests.support.cli import brains

GROWTH = """
CREATE TABLE notes (id {id}, text TEXT NOT NULL DEFAULT '{}', noted_at BIGINT);
ALTER TABLE commits ADD COLUMN twice BIGINT NOT NULL DEFAULT 0;
UPDATE commits SET twice = 2 * number;
CREATE TABLE branches_new (
    thread TEXT NOT NULL, base BIGINT NOT NULL, tag TEXT NOT NULL DEFAULT '', PRIMARY KEY (tag, thread)
) {compact};
INSERT INTO branches_new (thread, base, tag) SELECT thread, base, 'old' FROM branches;
DROP TABLE branches;
ALTER TABLE branches_new RENAME TO branches;
"""


def forget_tables():
    for cached in (schema.tables, transaction._numbered_tables, transaction._highest_ids):
        cached.cache_clear()


@pytest.fixture
def grow(monkeypatch):
    """Adds statements to the last migration."""
    script, last = schema._script, f"format-{schema.FORMAT}.sql"

    def grow(statements):
        monkeypatch.setattr(schema, "_script", lambda name: script(name) + statements * (name == last))
        forget_tables()

    yield grow
    forget_tables()


def rows(location, sql):
    with LTM(location) as store:
        return database_of(store).read(lambda tx: tx.rows(sql))


def test_a_new_table_is_numbered_exported_and_backed_up(grow, location, tmp_path):
    grow(GROWTH)
    with LTM(location, embedder=WordEmbedder()) as store:
        for text in "ab":
            sql = "INSERT INTO notes (text, noted_at) VALUES (?, 5)"
            database_of(store).write(lambda tx, sql=sql, text=text: tx.insert(sql, text))
    export = brains("store", "export", "--store", location).out
    assert json.loads(export.splitlines()[0])["brains_export"] == schema.FORMAT
    assert (
        brains("store", "import", "-", "--no-embed", "--store", tmp_path / "a.db", stdin=export).status == 0
    )
    assert brains("store", "backup", tmp_path / "b.db", "--store", location).status == 0
    for copy in ("a.db", "b.db"):
        assert rows(tmp_path / copy, "SELECT * FROM notes") == [(1, "a", 5), (2, "b", 5)]


def test_an_older_export_is_imported_through_the_migration(grow, location):
    grow(GROWTH)
    assert brains("store", "import", EXPORT, "--no-embed", "--store", location).status == 0
    assert rows(location, "SELECT twice FROM commits WHERE number = 3") == [(6,)]
    assert rows(location, "SELECT tag, thread FROM branches") == [("old", "what-if")]


def test_a_migration_that_fails_leaves_the_old_format(grow, tmp_path):
    before = (path := copy_to(tmp_path)).read_bytes()
    grow(GROWTH + "DELETE FROM versions;\nSELECT power_cut();\n")
    with pytest.raises(Exception, match="power_cut"):
        LTM(path)
    assert path.read_bytes()[100:] == before[100:]
