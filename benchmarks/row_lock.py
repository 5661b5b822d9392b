"""How long a worker holds its experiment's row lock: `python -m benchmarks.row_lock`.

One worker runs trials of 0.1 s, with every request to Postgres delayed by 1 ms. All of an
experiment's workers take that lock in turn, so one over its share of the time bounds their number.
It is timed at the client, from sending the update to the end of the commit, which overstates it.
"""

import socket
import sys
import threading
from contextlib import closing, suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, sleep

from sqlalchemy import event

from askwell import logs
from askwell.settings import Settings
from askwell.store.database import Database
from askwell.store.schema import migrate
from askwell.usecases.service import Service
from benchmarks.timing import duration
from tests.support.processes import Postgres
from tests.support.services import InProcessApi, paced

DELAY_SECONDS = 0.001
TRIALS = 150


def delaying_proxy(port):
    """Listen on loopback, and return the port."""
    listener = socket.create_server(("127.0.0.1", 0))

    def relay(source, target, delay):
        source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError):
            while data := source.recv(2**20):
                sleep(delay)
                target.sendall(data)

    def accept():
        while True:
            client, server = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
            for direction in ((client, server, DELAY_SECONDS), (server, client, 0)):
                threading.Thread(target=relay, args=direction, daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    return listener.getsockname()[1]


def lock_times(engine):
    """A list that gains the length of each transaction's hold on an experiment's row."""
    held, since = [], {}

    @event.listens_for(engine, "before_cursor_execute")
    def taken(connection, cursor, statement, *_):
        if statement.startswith("UPDATE experiments SET done"):
            since[threading.get_ident()] = perf_counter()

    @event.listens_for(engine, "checkin")
    def released(*_):
        if started := since.pop(threading.get_ident(), None):
            held.append(perf_counter() - started)

    return held


def main():
    sys.path.append(str(Path(__file__).parents[1] / "tests/support/plugin"))
    import askwell_faults  # noqa: F401  (registers `paced`)

    logs.configure("ERROR")
    with TemporaryDirectory() as home, closing(Postgres()) as postgres:
        port = delaying_proxy(postgres.port)
        url = postgres.new_database().replace(f":{postgres.port}/", f":{port}/")
        settings = Settings(home=home, database_url=url, reuse_trials=False)
        api = InProcessApi(Service(settings, Database(settings, connections=4)))
        migrate(api.service.database)
        api.finish(**paced(0, budget=1))
        held, started = lock_times(api.service.database.engine), perf_counter()
        api.finish(**paced(0.097, budget=1, repeats=TRIALS))
        seconds = perf_counter() - started
    share = sum(held) / seconds
    print(f"{TRIALS} trials in {duration(seconds)}; the lock was taken {len(held)} times,")
    print(f"typically for {duration(median(held))}: {share:.2%} of the worker's time.")
    print(f"That bounds one experiment at {1 / share:,.0f} workers (target: 100).")


if __name__ == "__main__":
    main()
