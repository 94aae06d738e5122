"""What goes wrong on the way to a server, and that no message shows the password."""

import socket
import sys
import traceback
from urllib.parse import quote

import pytest

from brains.testing import WordEmbedder
from ltm import LTM, InvalidInput, StoreError
from ltm.store import database_of
from tests.support.cli import brains
from tests.support.postgres import new_schema, sql

SECRET = "hunter2"
postgres = pytest.mark.postgres


def refusal(url, kind=StoreError):
    with pytest.raises(kind) as caught:
        LTM(url)
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)


@pytest.fixture
def dead_port():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield unheard.getsockname()[1]


def test_a_missing_driver_names_the_extra(monkeypatch, dead_port):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert "brains-runtime[postgres]" in refusal(f"postgresql://me:{SECRET}@127.0.0.1:{dead_port}/db")


@pytest.mark.parametrize("url", ["me:{}@127.0.0.1:{}/db", "me@127.0.0.1:{1}/db?password={0}"])
def test_an_unreachable_server_is_named_without_its_password(url, dead_port):
    url = "postgresql://" + url.format(SECRET, dead_port)
    assert f"postgresql://me@127.0.0.1:{dead_port}/db cannot be reached" in refusal(url)
    outcome = brains("mem", "list", "--store", url)
    assert (outcome.status, "is running" in outcome.err, SECRET in outcome.err) == (1, True, False)


@pytest.mark.parametrize("password", ["a@{}", "a/{}", "{}/a", "%zz{}", "{}%00", "\udc80{}"])
def test_a_password_that_breaks_the_url_is_not_shown(password, dead_port):
    url = f"postgresql://me:{password.format(SECRET)}@127.0.0.1:{dead_port}/db"
    assert "percent-encoded" in refusal(url, InvalidInput)


@postgres
def test_a_wrong_password_or_database_is_named(own_server):
    assert "refused the user or the password" in refusal(own_server.url.replace(own_server.password, SECRET))
    assert '"postgres2" does not exist. Create it' in refusal(own_server.url + "2")
    assert "names no schema" in refusal(f"{own_server.url}?options={quote('-csearch_path=absent')}")


@postgres
def test_a_missing_pgvector_is_named_and_a_plain_user_needs_nothing_else(own_server):
    sql(own_server.url, f"CREATE USER plain PASSWORD '{SECRET}'")
    sql(own_server.url, "CREATE DATABASE plain OWNER plain")
    admin = own_server.url.removesuffix("postgres") + "plain"
    plain = f"postgresql://plain:{SECRET}@127.0.0.1:{own_server.port}/plain"
    hidden = quote(f"-cextension_control_path={own_server.folder}")
    assert "which its server lacks" in refusal(f"{admin}?options={hidden}")
    assert "Have a superuser run `CREATE EXTENSION vector`" in refusal(plain)
    sql(admin, "CREATE SCHEMA extensions; GRANT USAGE ON SCHEMA extensions TO plain")
    sql(admin, "CREATE EXTENSION vector SCHEMA extensions")
    with LTM(plain, embedder=WordEmbedder()) as store:
        memory = store.create("A:B:C", "the roof")
        assert store.search("roof", mode="vector")[0].item == memory
        assert store.erase(memory.id) == []


@postgres
def test_a_database_that_is_not_utf8_is_refused(own_server):
    options = "ENCODING LATIN1 LOCALE_PROVIDER libc TEMPLATE template0"
    sql(own_server.url, f"CREATE DATABASE latin {options}")
    assert "is in LATIN1" in refusal(own_server.url.removesuffix("postgres") + "latin")


@postgres
def test_a_read_only_session_reads_and_searches_and_refuses_writes(store, location):
    memory = store.create("A:B:C", "the roof")
    store.sync()
    with LTM(location + quote(" -cdefault_transaction_read_only=on"), embedder=WordEmbedder()) as reader:
        assert reader.search("roof")[0].item == memory
        with pytest.raises(StoreError, match="is read-only"):
            reader.create("A:B:D", "text")


@postgres
def test_a_standby_is_searched_and_followed_on_connections_that_last(own_server):
    with new_schema(own_server.url) as url:
        with LTM(url, embedder=WordEmbedder()) as store:
            memory = store.create("A:B:C", "the roof")
            store.sync()
        own_server.stop()
        (own_server.data / "standby.signal").touch()
        own_server.start()
        try:
            with LTM(url, embedder=WordEmbedder()) as reader:
                assert reader.search("roof")[0].item == memory
                with pytest.raises(StoreError, match="is read-only"):
                    reader.create("A:B:D", "text")
                db = database_of(reader)
                token = db.wait(None, 0)
                assert db.wait(token, 0.1) == token
                assert "cannot execute LISTEN" not in (own_server.folder / "log").read_text()
        finally:
            sql(url, "SELECT pg_promote()")


@postgres
def test_another_programs_schema_and_a_newer_format_are_refused(location):
    sql(location, "CREATE TABLE invoices (id int)")
    assert "another program's tables" in refusal(location)
    sql(location, "DROP TABLE invoices")
    LTM(location).close()
    sql(location, "UPDATE store_format SET version = 99")
    assert "format 99" in refusal(location)


@postgres
@pytest.mark.parametrize(("durability", "setting"), [("full", "on"), ("relaxed", "off")])
def test_only_relaxed_durability_skips_the_sync_whatever_the_server_says(own_server, durability, setting):
    with (
        new_schema(own_server.url) as url,
        LTM(url + quote(" -csynchronous_commit=off"), durability=durability) as store,
    ):
        assert database_of(store).write(lambda tx: tx.value("SHOW synchronous_commit")) == setting
