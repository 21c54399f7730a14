"""The loopback ports, with a thread for each of the few connections that one minion makes."""

from __future__ import annotations

import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Full, Queue

import msgpack

from .claims import Claims
from .client import Client, Refused, Unreachable
from .zmtp import FrameError, Peer, frame

# Every salt-call subscribes too, and leaves sooner than this. A job sent to it alone would be lost.
LASTING_SECONDS = 2
IDLE_SECONDS = 60
MAX_CONNECTIONS = 512
MAX_BACKLOG = 1000


def is_clear(envelope: bytes) -> bool:
    try:
        return bool(msgpack.unpackb(envelope, raw=True)[b"enc"] == b"clear")
    except (ValueError, TypeError, KeyError):
        return False


def has_closed(line: socket.socket) -> bool:
    try:
        return not line.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
    except OSError as error:
        return not isinstance(error, BlockingIOError)


def start(work: Callable[..., None], *args: object) -> None:
    threading.Thread(target=work, args=args, daemon=True).start()


def die(crash: threading.ExceptHookArgs) -> None:
    """Half a connector would stay mute, whereas the minion replaces a dead one."""
    logging.error("stopping after a fault", exc_info=crash.exc_value)
    time.sleep(5)
    os._exit(1)


class Subscriber:
    """Has its own writer, so that one that stalls holds up no other."""

    def __init__(self, line: socket.socket, prefix: bytes) -> None:
        self.lasting = False
        self._line = line
        self._prefix = prefix
        self._backlog: Queue[bytes] = Queue(MAX_BACKLOG)
        start(self._write)

    def publish(self, payload: bytes) -> None:
        try:
            self._backlog.put_nowait(self._prefix + frame(0, payload))
        except Full:
            logging.info("dropped a subscriber that reads too slowly")
            self.close()

    def close(self) -> None:
        with suppress(OSError):
            self._line.shutdown(socket.SHUT_RDWR)
        with suppress(Full):
            self._backlog.put_nowait(b"")

    def _write(self) -> None:
        with suppress(OSError):
            while data := self._backlog.get():
                self._line.sendall(data)


class Server:
    def __init__(
        self,
        client: Client,
        requests: socket.socket,
        publishes: socket.socket,
        name: bytes,
        outdated: Callable[[], bool],
    ) -> None:
        self._client = client
        self._requests = requests
        self._publishes = publishes
        self._name = name
        self._outdated = outdated
        self._lines: set[socket.socket] = set()
        self._subscribers: set[Subscriber] = set()
        self._claims = Claims(client, lambda: sum(each.lasting for each in self._subscribers.copy()), self._publish)

    def run(self) -> None:
        """Returns once no Salt process has been connected for a while, or the connector has been installed anew."""
        threading.excepthook = die
        logging.info("started as process %s", os.getpid())
        start(self._claims.run)
        start(self._accept, self._requests, self._serve_requests)
        start(self._accept, self._publishes, self._serve_subscriber)
        used = time.monotonic()
        while not self._outdated() and time.monotonic() - used < IDLE_SECONDS:
            time.sleep(2)
            if self._lines:
                used = time.monotonic()
        logging.info("stopped")

    def _accept(self, listener: socket.socket, serve: Callable[[socket.socket, Peer], None]) -> None:
        while True:
            line = listener.accept()[0]
            if len(self._lines) >= MAX_CONNECTIONS:
                logging.info("refused a connection: %s are open", MAX_CONNECTIONS)
                line.close()
                continue
            self._lines.add(line)
            start(self._attend, line, serve)

    def _attend(self, line: socket.socket, serve: Callable[[socket.socket, Peer], None]) -> None:
        with line, line.makefile("rb") as stream, suppress(EOFError, OSError):
            try:
                line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if line.recv(1, socket.MSG_PEEK) != b"?":
                    serve(line, Peer(stream.read, line.sendall))
                else:
                    # The minion's hook, which holds this connection to learn of our death.
                    line.sendall(self._name)
                    stream.read(2)
            except FrameError as error:
                logging.info("closed a connection: %s", error)
            finally:
                self._lines.discard(line)

    def _serve_requests(self, line: socket.socket, peer: Peer) -> None:
        for routing, envelope in peer.requests():
            try:
                if is_clear(envelope):
                    answer = self._client.sign_in(envelope, self._publishes.getsockname()[1], lambda: has_closed(line))
                else:
                    answer = self._client.request(envelope, len(self._subscribers), lambda: has_closed(line))
            except Refused as error:
                logging.info("refused a request: %s", error)
                answer = msgpack.packb(f"Saltern refused this request: {error}")
            except Unreachable as error:
                # Silence makes the minion ask again.
                logging.info("gave up a request: %s", error)
                continue
            line.sendall(routing + frame(0, answer))

    def _serve_subscriber(self, line: socket.socket, peer: Peer) -> None:
        subscription = peer.subscription()
        subscriber = Subscriber(line, next(subscription))
        timer = threading.Timer(LASTING_SECONDS, self._welcome, [subscriber])
        timer.daemon = True
        self._subscribers.add(subscriber)
        try:
            timer.start()
            next(subscription)
        finally:
            timer.cancel()
            self._subscribers.discard(subscriber)
            subscriber.close()

    def _welcome(self, subscriber: Subscriber) -> None:
        subscriber.lasting = True
        self._claims.announce_newcomer()

    def _publish(self, payload: bytes) -> None:
        for subscriber in self._subscribers.copy():
            subscriber.publish(payload)
