"""A real PostgreSQL on loopback, which asks for a password."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from perf_assets_tests.support import free_port, program, wait_for


@contextmanager
def postgres_server(user, password, database):
    """Yields the port."""
    programs, port = Path(program("initdb")).resolve().parent, str(free_port())
    # PostgreSQL refuses to run as root, and no other user may enter pytest's own folders.
    owner = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if owner:
            shutil.chown(folder, owner)
        Path(folder, "password").write_text(password)
        options = {"cwd": folder, "user": owner, "env": os.environ | {"PGPASSWORD": password, "LC_ALL": "C"}}
        initdb = ["--no-sync", "--encoding=UTF8", "--auth=scram-sha-256", "--pwfile=password", f"--username={user}"]
        subprocess.run([programs / "initdb", *initdb, "data"], check=True, **options)
        serve = [programs / "postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-p", port, "-k", ""]
        with subprocess.Popen(serve, **options) as server:
            try:
                create = [programs / "createdb", "-h", "127.0.0.1", "-p", port, "-U", user, database]
                wait_for(lambda: subprocess.run(create, capture_output=True, **options).returncode == 0, "PostgreSQL")
                yield int(port)
            finally:
                server.send_signal(signal.SIGQUIT)
