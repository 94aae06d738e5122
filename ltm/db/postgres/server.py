"""Reaching the server that a URL names, and saying what is wrong when that fails."""

import os
import re
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from ltm.db.postgres.connection import Connection, Fault
from ltm.errors import InvalidInput, StoreError

OLDEST_PGVECTOR = (0, 8)
LOCKS = int.from_bytes(b"Brns", "big")
"""The first half of the writers' lock's key. The second is the schema's id, or 0 for the whole database."""
INDEX_LOCKS = LOCKS + 1
"""The same for the lock on search's tables. Whoever needs both takes this one second."""

_DEFAULTS = {
    "fallback_application_name": "brains",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "4",
    "tcp_user_timeout": "30000",
}
_SESSION = {
    # The statements are written for their indexes, and a table that was small when one was planned grows.
    "plan_cache_mode": "force_generic_plan",
    "enable_seqscan": "off",
    "random_page_cost": "1.1",
    "jit": "off",
    # A listener that has stopped reading would hold up the server's queue of notifications.
    "tcp_user_timeout": "60s",
}
_PGVECTOR = "SELECT extversion, extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'"
_MALFORMED = (
    "The store's URL cannot be read. Write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with any "
    "@ / ? & or % in a part percent-encoded, or leave the password to PGPASSWORD or ~/.pgpass."
)


class _Session(psycopg.Connection[Any]):
    def __del__(self, _: object = None) -> None:
        """A store may be left open, as on SQLite, with no warning from the driver."""
        if hasattr(self, "pgconn"):
            self.pgconn.finish()


class Server:
    """`name` is the URL without its secrets, and is all of it that a message may show."""

    def __init__(self, url: str) -> None:
        given = _parse(url)
        patience = {} if "PGCONNECT_TIMEOUT" in os.environ else {"connect_timeout": "10"}
        self._options: dict[str, Any] = _DEFAULTS | patience | given | {"client_encoding": "UTF8"}
        self._settings = dict(_SESSION)
        user, port = given.get("user"), given.get("port")
        place = f"{user + '@' if user else ''}{given.get('host', '')}{':' + port if port else ''}"
        self.name = f"postgresql://{place}/{given.get('dbname', '')}"
        self.schema = 0
        self.read_only = False

    def connect(self) -> Connection:
        """Raises `Fault` if trying again may help, and `StoreError` if not."""
        try:
            connection = Connection(_Session.connect(autocommit=True, **self._options))
        except psycopg.Error as error:
            raise self._refusal(error) from None
        for setting in self._settings.items():
            connection.queue("SELECT set_config(?, ?, false)", *setting)
        connection.exchange()
        return connection

    def inspect(self, connection: Connection, relaxed: bool) -> None:
        """Check that a store can be here, and settle how later connections are set up."""
        [(schema, name, encoding, syncing, self.read_only, tables)] = connection.run(
            "SELECT n.oid::int, quote_ident(n.nspname), current_setting('server_encoding'), "
            "current_setting('synchronous_commit'), current_setting('transaction_read_only')::bool OR EXISTS "
            "(SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = 'commits' "
            "AND NOT has_table_privilege(oid, 'INSERT')), "
            "ARRAY(SELECT relname::text FROM pg_class WHERE relnamespace = n.oid AND relkind = 'r') "
            "FROM (SELECT) one LEFT JOIN pg_namespace n ON n.nspname = current_schema()"
        )
        if schema is None:
            raise self.error("names no schema that its user may use. Create it, or mend the search_path")
        if encoding != "UTF8":
            raise self.error(
                f"is in {encoding}. Give it a database made with `createdb -E UTF8 -T template0`"
            )
        if tables and "store_format" not in tables:
            raise self.error("holds another program's tables. Give it a database or a schema of its own")
        self.schema = schema
        self._settings["search_path"] = f"{name}, {self._pgvector(connection)}"
        self._settings["synchronous_commit"] = "off" if relaxed else "on" if syncing == "off" else syncing

    def error(self, problem: str) -> StoreError:
        return StoreError(f"The store {self.name} {problem}.")

    def explain(self, fault: Fault) -> Exception:
        """A refusal that only one write has earned is no `StoreError`, which spares the rest of its batch."""
        if fault.code.startswith("54"):
            return InvalidInput(f"A name or a text is too long for PostgreSQL ({fault}). Shorten it.")
        if fault.code.startswith(("22", "23")):
            return fault
        if fault.may_pass:
            return self.error(f"cannot be reached: {fault}. Check the URL, and that the server is running")
        cure = {
            "25006": "is read-only. Connect to the primary, as a user who may write",
            "42501": f"refused its user: {fault}. Grant that right, or connect as the store's owner",
            "53100": "cannot grow, because its server's disk is full. Free some space and try again",
        }
        return self.error(cure.get(fault.code, f"failed: {fault} (SQLSTATE {fault.code})"))

    def _pgvector(self, connection: Connection) -> str:
        """The extension's schema. It is installed if it may be."""
        [(version, schema)] = connection.run(_PGVECTOR) or self._install_pgvector(connection)
        if tuple(map(int, re.findall(r"\d+", version))) < OLDEST_PGVECTOR:
            raise self.error(
                f"has pgvector {version}, and needs 0.8 or later. Upgrade it on the server, "
                "then run `ALTER EXTENSION vector UPDATE`"
            )
        return str(schema)

    def _install_pgvector(self, connection: Connection) -> list[Any]:
        if not connection.run("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"):
            raise self.error("needs the pgvector extension, which its server lacks. Install pgvector there")
        # Other stores will share it, so it should outlive this one's schema.
        shared = connection.run("SELECT 1 FROM pg_namespace WHERE nspname = 'public'")
        connection.queue("BEGIN ISOLATION LEVEL READ COMMITTED")
        connection.queue(f"SELECT pg_advisory_xact_lock({LOCKS}, 0)")
        connection.queue(f"CREATE EXTENSION IF NOT EXISTS vector {'SCHEMA public' if shared else ''}")
        try:
            connection.run("COMMIT")
        except Fault as fault:
            if fault.may_pass:
                raise
            raise self.error(
                "needs the pgvector extension. Have a superuser run `CREATE EXTENSION vector` in its database"
            ) from None
        return connection.run(_PGVECTOR)

    def _refusal(self, error: psycopg.Error) -> Exception:
        """libpq gives no code for a failed connection, so its words have to do."""
        cause = re.sub(r"^.*(failed|FATAL): +", "", str(error).strip().partition("\n")[0]).rstrip(".")
        if "password" in cause:
            return self.error("refused the user or the password. Check the URL, PGPASSWORD or ~/.pgpass")
        if "does not exist" in cause:
            return self.error(f"cannot be opened: {cause}. Create it, or mend the URL")
        return Fault(cause)


def _parse(url: str) -> dict[str, str]:
    """libpq's own errors quote the URL. A password with a bare @ or / would be read as host or database."""
    try:
        given = {key: str(value) for key, value in conninfo_to_dict(url).items()}
    except (psycopg.Error, ValueError):
        given = {"port": "unreadable"}
    place = given.get("host", "") + given.get("dbname", "")
    if "@" in place or "\0" in url or not re.fullmatch(r"[\d,]*", given.get("port", "")):
        raise InvalidInput(_MALFORMED)
    return given
