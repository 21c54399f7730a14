"""Fetches the link's publishes: one claim at a time, each published once."""

from __future__ import annotations

import logging
import random
import secrets
import time
from base64 import b64decode
from collections.abc import Callable
from threading import Event, Thread

from .client import Client, Refused, Unreachable, backoff
from .doorbell import Doorbell

POLL_SECONDS = 10


class Claims:
    def __init__(self, client: Client, subscribers: Callable[[], int], publish: Callable[[bytes], None]) -> None:
        self._client = client
        self._subscribers = subscribers
        self._publish = publish
        self._wanted = Event()
        self._newcomers = Event()
        self._doorbell = Doorbell(client, self._wanted.set)

    def announce_newcomer(self) -> None:
        self._newcomers.set()
        self._wanted.set()

    def run(self) -> None:
        while True:
            self._wanted.clear()
            self._wanted.wait(self._claim())

    def _claim(self) -> float | None:
        """Gives the time until the next claim is due without a ring."""
        claim_id = secrets.token_urlsafe(16)
        newcomers = False
        failures = 0
        while True:
            if self._newcomers.is_set():
                self._newcomers.clear()
                newcomers = True
            try:
                reply = self._client.claim(claim_id, self._subscribers(), newcomers)
                break
            except (Refused, Unreachable) as error:
                failures += 1
                if failures % 20 == 2:
                    logging.info("cannot claim jobs: %s", error)
                time.sleep(backoff(failures, 0.2, 60 if isinstance(error, Refused) else POLL_SECONDS))
        for payload in reply["publishes"]:
            self._publish(b64decode(payload))
        first = not self._doorbell.url
        self._doorbell.url = reply["doorbell"]
        if first:
            Thread(target=self._doorbell.run, daemon=True).start()
        waits = [reply["againInMs"] / 1000] if "againInMs" in reply else []
        if not self._doorbell.connected:
            waits.append(POLL_SECONDS * random.uniform(0.5, 1))
        return min(waits, default=None)
