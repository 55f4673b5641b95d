"""Throwaway Redis and PostgreSQL servers on loopback, and a relay that breaks links on demand."""

import glob
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import psycopg
import redis

from tests.outside import free_port, missing

PASSWORD = "s3cret-Tr0ubadour"


def program(name):
    # Debian and Ubuntu keep PostgreSQL's programs off the PATH.
    found = shutil.which(name) or max(glob.glob(f"/usr/lib/postgresql/*/bin/{name}"), default=None)
    return Path(found) if found else missing(name)


class Server:
    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="memoire-store-"))
        self.port, self.process, self.account = free_port(), None, {}
        try:
            self.create()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        log = self.folder / "log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                self.command, cwd=self.folder, stdout=output, stderr=output, **self.account
            )
        deadline = time.monotonic() + 60
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(psycopg.OperationalError, redis.ConnectionError):
                return self.connect().close()
            time.sleep(0.05)
        raise RuntimeError(log.read_text())

    def stop(self):
        if self.process is not None:
            self.process.send_signal(signal.SIGINT)
            self.process.wait(60)
            self.process = None


class RedisServer(Server):
    def create(self):
        options = f"--bind 127.0.0.1 --port {self.port} --requirepass {PASSWORD} --appendonly yes"
        self.command = [program("redis-server"), *options.split(), "--save", ""]

    def url(self, port=None):
        return f"redis://:{PASSWORD}@127.0.0.1:{port or self.port}/0"

    def connect(self):
        client = redis.Redis.from_url(self.url(), decode_responses=True)
        client.ping()
        return client

    def empty(self):
        with self.connect() as client:
            client.flushall()


class PostgresServer(Server):
    def create(self):
        initdb = program("initdb").resolve()
        (self.folder / "password").write_text(PASSWORD)
        if os.name == "posix" and os.geteuid() == 0:  # PostgreSQL refuses to run as root
            self.account = {"user": "nobody"}
            for path in self.folder, self.folder / "password":
                shutil.chown(path, "nobody")
        options = "-D data -U tester -A scram-sha-256 --pwfile password -E UTF8 --no-locale -N"
        subprocess.run(
            [initdb, *options.split()],
            cwd=self.folder,
            check=True,
            capture_output=True,
            **self.account,
        )
        options = f"-D data -F -h 127.0.0.1 -p {self.port} -c unix_socket_directories="
        self.command = [initdb.with_name("postgres"), *options.split()]

    def url(self, port=None):
        address = f"127.0.0.1:{port or self.port}"
        return f"postgresql://tester:{PASSWORD}@{address}/postgres?sslmode=disable"

    def connect(self):
        return psycopg.connect(self.url(), autocommit=True)

    def empty(self):
        with self.connect() as link:
            link.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")


class Relay:
    """Stands before a server. It counts requests, and can go silent or lose one reply."""

    def __init__(self, server):
        self.target, self.requests, self.silent, self.lose_reply_to = server.port, 0, False, None
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = server.url(self.listener.getsockname()[1])
        self.sockets = [self.listener]

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        _hang_up(self.sockets)
        for end in self.sockets:
            end.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                server = socket.create_connection(("127.0.0.1", self.target))
                self.sockets += [client, server]
                doomed = threading.Event()
                for ends in (client, server, doomed, True), (server, client, doomed, False):
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, sink, doomed, asking):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if asking:
                    self.requests += 1
                if asking and self.lose_reply_to and self.lose_reply_to in data:
                    self.lose_reply_to = None
                    doomed.set()
                elif not asking and doomed.is_set():
                    break
                if not self.silent:
                    sink.sendall(data)
        _hang_up([source, sink])


def _hang_up(sockets):
    for end in sockets:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
