"""A throw-away PostgreSQL server on loopback, and stores on it.

`python -m tests.support.postgres COMMAND...` runs a command with BRAINS_TEST_POSTGRES set to the URL of
such a server, unless it is set already.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

VARIABLE = "BRAINS_TEST_POSTGRES"
NOBODY = 65534


class Server:
    def __init__(self, durable=False):
        if not shutil.which("initdb"):
            raise SystemExit("Put PostgreSQL's initdb and pg_ctl on the PATH, with pgvector installed.")
        self._durable = durable
        self.password = uuid.uuid4().hex
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"postgresql://brains:{self.password}@127.0.0.1:{self.port}/postgres"

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="brains-postgres-"))
        self.data = self.folder / "data"
        try:
            self._create()
            self.start()
        except BaseException:
            shutil.rmtree(self.folder)
            raise
        return self

    def __exit__(self, *_):
        if (self.data / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self.folder)

    @property
    def pid(self):
        return int((self.data / "postmaster.pid").read_text().split()[0])

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log")

    def stop(self):
        """As in a crash: with no checkpoint, so that the next start has to recover."""
        self._run("pg_ctl", "stop", "--wait", "--mode", "immediate")

    def _create(self):
        (self.folder / "password").write_text(self.password)
        if os.getuid() == 0:
            for path in (self.folder, self.folder / "password"):
                os.chown(path, NOBODY, NOBODY)
        # A locale that does not sort by bytes, like that of most servers.
        locale = ["--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en"]
        login = ["--username=brains", "--pwfile=password", "--auth=scram-sha-256"]
        self._run("initdb", "--no-sync", *locale, *login)
        with (self.data / "postgresql.conf").open("a") as settings:
            settings.write(
                f"port = {self.port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\n"
                f"max_connections = 200\nfsync = {'on' if self._durable else 'off'}\n"
            )

    def _run(self, program, *arguments):
        # PostgreSQL refuses to run as root.
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.getuid() == 0 else {}
        command = [shutil.which(program), "--pgdata", self.data, *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **user)
        if done.returncode:
            log = self.folder / "log"
            raise RuntimeError(done.stderr + (log.read_text()[-2000:] if log.exists() else ""))


def sql(url, statement, *parameters):
    """Run one statement, and return its rows if it has any."""
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, parameters or None)
        return cursor.fetchall() if cursor.description else None


@contextmanager
def new_schema(url):
    """The URL of an empty schema, which is dropped afterwards."""
    name = f"test_{uuid.uuid4().hex}"
    sql(url, f"CREATE SCHEMA {name}")
    try:
        yield f"{url}{'&' if '?' in url else '?'}options={quote(f'-csearch_path={name}')}"
    finally:
        sql(url, f"DROP SCHEMA {name} CASCADE")


def main(command):
    if os.environ.get(VARIABLE):
        return subprocess.call(command)
    with Server() as server:
        return subprocess.call(command, env=os.environ | {VARIABLE: server.url})


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
