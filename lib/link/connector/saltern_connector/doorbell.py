"""The WebSocket on which the master rings. Tornado's client takes no proxy, and some Salt packages lack it."""

from __future__ import annotations

import logging
import os
import socket
import time
from base64 import b64encode
from collections.abc import Callable
from http.client import HTTPException
from urllib.parse import urlsplit

from .client import Client, backoff
from .web import path_of

# Below the 350 s after which an AWS NAT gateway forgets a connection. Each ping is billed.
PING_SECONDS = 240
PONG_SECONDS = 15
TEXT, CLOSE, PING, PONG = 1, 8, 9, 10


def receive(line: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        more = line.recv(size - len(data))
        if not more:
            raise ConnectionError("the master closed it")
        data += more
    return data


def send(line: socket.socket, opcode: int, data: bytes) -> None:
    mask = os.urandom(4)
    line.sendall(bytes([0x80 | opcode, 0x80 | len(data), *mask, *(b ^ mask[i % 4] for i, b in enumerate(data))]))


class Doorbell:
    def __init__(self, client: Client, on_mail: Callable[[], None]) -> None:
        self.url = ""
        self.connected = False
        self._client = client
        self._on_mail = on_mail
        self._failures = 0

    def run(self) -> None:
        while True:
            connection = self._client.web.open(self.url)
            try:
                connection.connect()
                self._shake_hands(connection.sock)
                self.connected = True
                self._on_mail()
                self._listen(connection.sock)
            except (OSError, HTTPException) as error:
                if self._failures == 0:
                    logging.info("the doorbell is down, so polling: %s", error)
            connection.close()
            if self.connected:
                self.connected = False
                self._on_mail()
            self._failures += 1
            time.sleep(backoff(self._failures, 1, 60))

    def _shake_hands(self, line: socket.socket) -> None:
        headers = {
            **self._client.authorization,
            "host": urlsplit(self.url).netloc,
            "connection": "Upgrade",
            "upgrade": "websocket",
            "sec-websocket-version": "13",
            "sec-websocket-key": b64encode(os.urandom(16)).decode(),
        }
        lines = [f"GET {path_of(self.url)} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
        line.sendall(("\r\n".join(lines) + "\r\n\r\n").encode())
        head = b""
        # A byte at a time, since a ring may follow in the same packet.
        while not head.endswith(b"\r\n\r\n") and len(head) < 16384:
            head += receive(line, 1)
        if head[9:12] != b"101":
            raise ConnectionError(f"the handshake got {head[9:12].decode('latin1')}")

    def _listen(self, line: socket.socket) -> None:
        pinged = False
        while True:
            line.settimeout(PONG_SECONDS if pinged else PING_SECONDS)
            try:
                opcode = receive(line, 1)[0] & 0x0F
            except socket.timeout:
                if pinged:
                    raise
                send(line, TEXT, b"ping")
                pinged = True
                continue
            size = receive(line, 1)[0]
            if opcode == CLOSE or size > (126 if opcode < CLOSE else 125):
                raise ConnectionError("the master ended it")
            data = receive(line, size if size < 126 else int.from_bytes(receive(line, 2), "big"))
            pinged = False
            self._failures = 0
            if opcode == PING:
                send(line, PONG, data)
            elif data == b"ring":
                self._on_mail()
