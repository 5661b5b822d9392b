"""Real, throwaway processes on loopback: Postgres, Redis and askwell's own commands."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import psycopg
import pytest


class MissingProgram(Exception):
    pass


def started_or_skipped(server):
    try:
        return closing(server())
    except MissingProgram as missing:
        pytest.skip(str(missing))


def wait_until(condition, seconds=90, every=0.05):
    """Return the first true value of `condition()`. The limit only guards against a hang."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition} stayed false for {seconds} s")
        time.sleep(every)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def find_program(name):
    # Debian keeps Postgres's programs off the PATH.
    folders = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    if found := shutil.which(
        name, path=os.pathsep.join([*folders, os.environ["PATH"], "/usr/sbin"])
    ):
        return found
    raise MissingProgram(f"{name} is not installed")


class Process:
    """A command in its own process group, with its output in a file."""

    def __init__(self, command, environment=None, **options):
        self._output = tempfile.NamedTemporaryFile(prefix="askwell-", suffix=".log")  # noqa: SIM115
        self.popen = subprocess.Popen(
            command,
            env=os.environ | (environment or {}),
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=subprocess.STDOUT,
            process_group=0,
            **options,
        )
        self.pid = self.popen.pid

    @property
    def output(self):
        return Path(self._output.name).read_text(errors="replace")

    def wait_for_port(self, port):
        wait_until(lambda: is_listening(port) or self.popen.poll() is not None)
        assert self.popen.poll() is None, self.output

    def signal_group(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.pid, number)

    def kill(self):
        self.signal_group(signal.SIGKILL)
        self.popen.wait()

    def terminate(self):
        self.popen.terminate()
        return self.popen.wait(60)


def askwell_command(*arguments):
    return [sys.executable, "-m", "askwell_cli", *map(str, arguments)]


class Postgres:
    def __init__(self, *options):
        initdb, self._pg_ctl = find_program("initdb"), find_program("pg_ctl")
        self.port = free_port()
        self._options = " ".join([f"-p {self.port} -h 127.0.0.1 -k ''", *options])
        self._folder = Path(tempfile.mkdtemp(prefix="askwell-postgres-"))
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self._user:
            shutil.chown(self._folder, self._user)
        self._databases = 0
        self._run(initdb, "--no-sync", "-U", "askwell", "-A", "trust", "-E", "UTF8", "--no-locale")
        self.start()

    def _run(self, *command):
        subprocess.run(
            command,
            env=os.environ | {"PGDATA": str(self._folder / "data")},
            user=self._user,
            cwd=self._folder,
            check=True,
            stdout=subprocess.DEVNULL,
        )

    def start(self):
        self._run(self._pg_ctl, "start", "-w", "-l", "log", "-o", self._options)

    @property
    def pid(self):
        return int((self._folder / "data" / "postmaster.pid").read_text().split()[0])

    def crash(self):
        self._run(self._pg_ctl, "stop", "-m", "immediate")

    def url(self, database):
        return f"postgresql://askwell@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        self._databases += 1
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE askwell{self._databases}")
        return self.url(f"askwell{self._databases}")

    def close(self):
        if (self._folder / "data" / "postmaster.pid").exists():
            self.crash()
        shutil.rmtree(self._folder)


class PgBouncer:
    """In transaction mode, in front of all of a server's databases."""

    def __init__(self, postgres, pool_size=4):
        program, self.port = find_program("pgbouncer"), free_port()
        self._postgres, self._folder = postgres, Path(tempfile.mkdtemp(prefix="askwell-pooler-"))
        self._folder.chmod(0o755)
        (self._folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=askwell\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\n"
            "unix_socket_dir =\nauth_type = any\npool_mode = transaction\n"
            f"default_pool_size = {pool_size}\nserver_round_robin = 1\nserver_login_retry = 1\n"
        )
        user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        self.process = Process([program, self._folder / "pgbouncer.ini"], user=user)
        self.process.wait_for_port(self.port)

    def new_database(self):
        return self._postgres.new_database().replace(f":{self._postgres.port}/", f":{self.port}/")

    def close(self):
        self.process.kill()
        shutil.rmtree(self._folder)


class Redis:
    """Keeps nothing on disk, so a restart wipes it."""

    def __init__(self):
        self._program, self.port = find_program("redis-server"), free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        options = ["--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        self.process = Process([self._program, *options])
        self.process.wait_for_port(self.port)

    def close(self):
        self.process.kill()
