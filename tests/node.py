"""Runs JavaScript with the real `pg`, and a real PgBouncer. Both are fetched if they are missing, and never skipped."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from tests.postgres import checked, install_with_apt

_PACKAGES = Path(sys.prefix, "node-packages")
_POOLER_PORT = 6432


@cache
def _packages():
    if not shutil.which("npm"):
        install_with_apt("nodejs", "npm")
    if not (_PACKAGES / "node_modules" / "pg").exists():
        checked(["npm", "install", "--prefix", _PACKAGES, "--ignore-scripts", "--no-audit", "pg@8"])
    return _PACKAGES / "node_modules"


def run_node(script, server, port=None):
    """Runs a file against the server. Gives its exit code, and the JSON that it printed."""
    login = {"PGHOST": server.host, "PGPORT": str(port or server.port), "PGUSER": server.user}
    environment = {"NODE_PATH": str(_packages()), "PATH": os.environ["PATH"], "PGDATABASE": server.database, **login}
    done = subprocess.run(["node", script], env=environment, capture_output=True, text=True, timeout=60, check=False)
    return done.returncode, json.loads(done.stdout) if done.stdout else done.stderr


def _pgbouncer():
    search = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
    if not shutil.which("pgbouncer", path=search):
        install_with_apt("pgbouncer")
    return shutil.which("pgbouncer", path=search)


@contextmanager
def pooler(server, mode):
    """PgBouncer in front of the server, on a socket in its folder. Gives the port, and the text of its settings."""
    (server.folder / "users.txt").write_text(f'"{server.user}" ""\n')
    settings = (
        f"[databases]\n{server.database} = host={server.host} port={server.port}\n"
        f"[pgbouncer]\npool_mode = {mode}\nunix_socket_dir = {server.host}\nlisten_port = {_POOLER_PORT}\n"
        "auth_type = trust\nauth_file = users.txt\n"
    )
    (server.folder / "pgbouncer.ini").write_text(settings)
    process = subprocess.Popen([_pgbouncer(), "--quiet", "pgbouncer.ini"], cwd=server.folder, **server.account)
    try:
        while not _is_listening(f"{server.host}/.s.PGSQL.{_POOLER_PORT}"):
            assert process.poll() is None, "PgBouncer did not start"
            time.sleep(0.02)
        yield _POOLER_PORT, settings
    finally:
        process.kill()
        process.wait()


def _is_listening(path):
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(path) == 0
