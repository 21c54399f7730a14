"""The link protocol's requests. They raise Refused or Unreachable."""

from __future__ import annotations

import json
import random
import ssl
import time
from collections.abc import Callable
from http.client import HTTPException
from typing import Any
from urllib.parse import urlsplit

from .web import Reply, Web

MAX_INLINE_BYTES = 4 * 2**20
# A minion waits 60 s for an answer.
PATIENCE_SECONDS = 58


class Refused(Exception):
    """The same message would fail again."""


class Unenrolled(Refused):
    pass


class Unreachable(Exception):
    """The same message may succeed later."""


def backoff(failures: int, first: float, longest: float) -> float:
    return min(longest, first * 2.0 ** min(failures - 1, 20)) * random.uniform(0.5, 1)


def fields(reply: Reply, *names: str) -> dict[str, Any] | None:
    try:
        document = json.loads(reply.body)
    except ValueError:
        return None
    return document if isinstance(document, dict) and all(name in document for name in names) else None


class Client:
    def __init__(self, web: Web, endpoint: str, secret: str, token: str, name: str) -> None:
        self.web = web
        self.authorization = {"authorization": f"Bearer {secret}"}
        self._endpoint = endpoint
        self._enrolment = {"token": token, "kind": "connector", "name": name[:255]}

    def sign_in(self, envelope: bytes, publish_port: int, gone: Callable[[], bool]) -> bytes:
        headers = {"x-saltern-publish-port": str(publish_port)}
        return self._persist(lambda: self._call("auth", envelope, headers), gone, gone)

    def request(self, envelope: bytes, subscribers: int, gone: Callable[[], bool]) -> bytes:
        """It may be a job's return, so it is delivered even if its sender has gone."""
        headers = {"x-saltern-subscribers": str(subscribers)}
        inline = len(envelope) <= MAX_INLINE_BYTES

        def attempt() -> Reply:
            if not inline and "x-saltern-upload" not in headers:
                place = self._ask("link/upload", {"bytes": len(envelope)}, "upload", "url")
                self._send("PUT", place["url"], envelope, {})
                headers["x-saltern-upload"] = place["upload"]
            return self._call("minion", envelope if inline else b"", headers)

        return self._persist(attempt, lambda: False, gone)

    def claim(self, claim_id: str, subscribers: int, newcomers: bool) -> dict[str, Any]:
        request = {"claimId": claim_id, "subscribers": subscribers, "newcomers": newcomers}
        return self._ask("link/claim", request, "publishes", "doorbell")

    def _persist(self, attempt: Callable[[], Reply], drop: Callable[[], bool], gone: Callable[[], bool]) -> bytes:
        deadline = time.monotonic() + PATIENCE_SECONDS
        failures = 0
        while True:
            try:
                reply = attempt()
                if reply.status != 202:
                    return reply.body
                after = reply.headers.get("retry-after", "")
                pause, stop = max(0.05, int(after) if after.isdigit() else 1), gone()
                fault = Unreachable("the master was still preparing its answer")
            except Unreachable as error:
                failures += 1
                pause, stop, fault = backoff(failures, 0.1, 4), drop(), error
            if stop or time.monotonic() + pause > deadline:
                raise fault
            time.sleep(pause)

    def _ask(self, route: str, request: dict[str, Any], *names: str) -> dict[str, Any]:
        document = fields(self._call(route, request, {}), *names)
        if document is None:
            raise Unreachable("the endpoint does not answer as a Saltern master does")
        return document

    def _call(self, route: str, body: bytes | dict[str, Any], headers: dict[str, str]) -> Reply:
        try:
            reply = self._post(route, body, headers)
        except Unenrolled:
            self._post("link/enrol", self._enrolment, {})
            reply = self._post(route, body, headers)
        download = reply.headers.get("x-saltern-download")
        return self._send("GET", download, None, {}) if download else reply

    def _post(self, route: str, body: bytes | dict[str, Any], headers: dict[str, str]) -> Reply:
        kind, data = ("octet-stream", body) if isinstance(body, bytes) else ("json", json.dumps(body).encode())
        headers = {**headers, **self.authorization, "content-type": f"application/{kind}"}
        return self._send("POST", f"{self._endpoint}/v1/{route}", data, headers)

    def _send(self, method: str, url: str, body: bytes | None, headers: dict[str, str]) -> Reply:
        # The rest of a presigned URL is a credential.
        host = urlsplit(url).netloc
        try:
            reply = self.web.send(method, url, body, headers)
        except ssl.SSLCertVerificationError as error:
            raise Refused(f"the certificate of {host} is not trusted: {error.verify_message}") from error
        except (OSError, HTTPException) as error:
            raise Unreachable(f"cannot reach {host}: {error}") from error
        if 200 <= reply.status < 300:
            return reply
        answered = f"{host} answered {reply.status}"
        if reply.status in (408, 429) or reply.status >= 500:
            raise Unreachable(answered)
        refusal = fields(reply, "error")
        raise (Unenrolled if reply.status == 401 else Refused)(refusal["error"] if refusal else answered)
