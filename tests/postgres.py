"""A real PostgreSQL for the tests, on a private socket in a temporary folder.

Use it with `from tests.postgres import postgres`, and ask for the `postgres` fixture. It is never skipped: without
an installed server, conda-forge's build is fetched with micromamba, or else Debian's with apt.
"""

import atexit
import os
import pwd
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import pytest

_FETCHED = Path(sys.prefix, "postgresql")
_SETTINGS = "-c listen_addresses='' -c fsync=off -c max_connections=60 -c shared_buffers=16MB"


class Server:
    """Trusts whoever can reach its socket. Connect with `dsn`, or with `host` (a folder), `port` and `user`."""

    port = 5432
    user = database = "postgres"

    def __init__(self):
        # A short path, since that of a socket is limited to about 100 bytes.
        self.folder = Path(tempfile.mkdtemp(prefix="pg-"))
        self.host = str(self.folder)
        self.dsn = f"postgresql://{self.user}@/{self.database}?host={self.host}"
        self.account = {}
        """Arguments for `subprocess` that run a server program, which refuses to be root."""
        self._programs = _programs()
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self.account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            if self._programs.is_relative_to(_FETCHED):  # The environment may be in root's home.
                self._programs = shutil.copytree(_FETCHED, self.folder / "programs", symlinks=True) / "bin"

    def start(self):
        self._run("initdb", "-D", "data", "-U", self.user, "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        self._run("pg_ctl", "-D", "data", "-l", "log", "-o", f"{_SETTINGS} -k '{self.host}'", "-w", "start")

    def stop(self):
        if (self.folder / "data" / "postmaster.pid").exists():
            self._run("pg_ctl", "-D", "data", "-m", "immediate", "-w", "stop")
        shutil.rmtree(self.folder)

    def sql(self, statements):
        """Runs statements, and returns the rows of the last as lines of text."""
        login = ["-h", self.host, "-U", self.user, "-d", self.database]
        return self._run("psql", *login, "-XAtq", "-v", "ON_ERROR_STOP=1", "-c", statements).splitlines()

    def _run(self, program, *arguments):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
        # Changing user forces a full fork of this large process, and a client has no need of it.
        account = {} if program == "psql" else self.account
        return checked([self._programs / program, *arguments], cwd=self.folder, env=environment, **account)


def checked(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False, **options)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def _installed():
    on_path = [Path(found).resolve()] if (found := shutil.which("initdb")) else []
    candidates = [*on_path, *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), _FETCHED / "bin" / "initdb"]
    return next((path.parent for path in candidates if path.exists()), None)


def install_with_apt(*packages):
    as_root = [] if os.geteuid() == 0 else ["sudo", "-n"]
    checked([*as_root, "apt-get", "update"])
    checked([*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "-y", *packages])


def _programs():
    if _installed() is None:
        if shutil.which("micromamba"):
            checked(["micromamba", "create", "-qy", "-p", _FETCHED, "-c", "conda-forge", "postgresql"])
        elif shutil.which("apt-get"):
            install_with_apt("postgresql")
    return _installed() or pytest.fail("these tests need PostgreSQL: install it, or micromamba, which fetches it")


@cache
def _shared_server():
    server = Server()
    atexit.register(server.stop)
    server.start()
    return server


@pytest.fixture
def postgres():
    """One server for the whole run. After each test its clients are ended and its tables dropped."""
    server = _shared_server()
    yield server
    end_clients(server)
    server.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")


def end_clients(server):
    """Drops every connection, as a restart or a failover does, and waits until they have gone."""
    others = "FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
    while server.sql(f"SELECT pg_terminate_backend(pid) {others}"):
        pass
