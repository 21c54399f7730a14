"""HTTP and TLS, with a proxy and a private CA, for requests and the doorbell alike."""

from __future__ import annotations

import ssl
import time
from base64 import b64encode
from contextlib import suppress
from http.client import HTTPConnection, HTTPMessage, HTTPSConnection
from threading import Lock
from typing import NamedTuple
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

# API Gateway gives up on a function after 30 s.
SILENCE_SECONDS = 35
# Later than this, a NAT gateway may have forgotten an idle connection without a word.
REUSE_SECONDS = 30


class Reply(NamedTuple):
    status: int
    headers: HTTPMessage
    body: bytes


def path_of(url: str) -> str:
    parts = urlsplit(url)
    return (parts.path or "/") + (f"?{parts.query}" if parts.query else "")


class Web:
    def __init__(self, ca: str | None, proxy: str | None) -> None:
        self._tls = ssl.create_default_context()
        # Salt's bundled OpenSSL may not find the system's store.
        with suppress(ImportError):
            import certifi

            self._tls.load_verify_locations(certifi.where())
        if ca:
            self._tls.load_verify_locations(cadata=ca)
        self._proxy = proxy or getproxies().get("https")
        self._idle: dict[str, tuple[HTTPConnection, float]] = {}
        self._lock = Lock()

    def open(self, url: str) -> HTTPConnection:
        parts = urlsplit(url)
        host = parts.hostname or ""
        if parts.scheme in ("http", "ws"):
            return HTTPConnection(host, parts.port or 80, timeout=SILENCE_SECONDS)
        if not self._proxy or proxy_bypass(host):
            return HTTPSConnection(host, parts.port or 443, timeout=SILENCE_SECONDS, context=self._tls)
        proxy = urlsplit(self._proxy if "://" in self._proxy else f"http://{self._proxy}")
        connection = HTTPSConnection(proxy.hostname or "", proxy.port or 80, timeout=SILENCE_SECONDS, context=self._tls)
        login = b64encode(unquote(f"{proxy.username}:{proxy.password or ''}").encode()).decode()
        headers = {"Proxy-Authorization": f"Basic {login}"} if proxy.username else {}
        connection.set_tunnel(host, parts.port or 443, headers)
        return connection

    def send(self, method: str, url: str, body: bytes | None, headers: dict[str, str]) -> Reply:
        host = urlsplit(url).netloc
        with self._lock:
            idle = self._idle.pop(host, None)
        connection, since = idle or (self.open(url), 0.0)
        if time.monotonic() - since > REUSE_SECONDS:
            connection.close()
        try:
            connection.request(method, path_of(url), body, headers)
            response = connection.getresponse()
            reply = Reply(response.status, response.msg, response.read())
        except BaseException:
            connection.close()
            raise
        with self._lock:
            if self._idle.setdefault(host, (connection, time.monotonic()))[0] is not connection:
                connection.close()
        return reply
