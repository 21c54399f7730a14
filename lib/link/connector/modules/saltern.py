"""The `master_type: func` hook: finds or starts this minion's connector, and gives its address."""

from __future__ import annotations

import hashlib
import logging
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

from salt.exceptions import SaltClientError

log = logging.getLogger(__name__)

__opts__: dict[str, Any]

_HOME = Path(__file__).resolve().parent.parent
_START_SECONDS = 30


def connect() -> str:
    """Return the address of the Saltern connector, which is started if need be."""
    # Beside the minion's key and named by its id, so that hosts cloned from one image do not share a link.
    name = "saltern-" + hashlib.sha256(str(__opts__["id"]).encode()).hexdigest()[:12]
    state = Path(__opts__["pki_dir"], name).resolve()
    log_dir = Path(__opts__["log_file"]).parent
    log_file = (log_dir if log_dir.is_dir() else Path(__opts__["cachedir"])) / "saltern-connector.log"
    command = [sys.executable, "-Bm", "saltern_connector", str(state), str(log_file.resolve()), str(__opts__["id"])]
    port = int(__opts__["master_port"])

    line = _attach(port, state, command)
    if any(thread.name == name for thread in threading.enumerate()):
        line.close()
    else:
        threading.Thread(target=_watch, args=(line, port, state, command), name=name, daemon=True).start()
    return "127.0.0.1"


def _watch(line: socket.socket, port: int, state: Path, command: list[str]) -> None:
    """Salt calls the hook only once, so this thread brings back a connector that has died."""
    while True:
        try:
            with line:
                line.recv(1)
        except OSError:
            pass
        time.sleep(0.5)
        try:
            line = _attach(port, state, command)
        except (SaltClientError, OSError) as error:
            log.error("%s", error)
            time.sleep(10)


def _attach(port: int, state: Path, command: list[str]) -> socket.socket:
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline:
        found = _greet(port, state)
        if found:
            return found
        # It detaches once it listens, and leaves at once if another has won the race.
        started = subprocess.run(command, cwd=_HOME, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        if started.returncode != 0:
            raise SaltClientError(f"The Saltern connector cannot start: {started.stderr.decode().strip()}")
        time.sleep(0.1)
    raise SaltClientError(f"The Saltern connector does not answer. Its process id is in {state / 'pid'}")


def _greet(port: int, state: Path) -> socket.socket | None:
    line = socket.socket()
    try:
        line.settimeout(10)
        line.connect(("127.0.0.1", port))
        line.sendall(b"?")
        if line.recv(4096) == bytes(state):
            line.settimeout(None)
            return line
    except OSError:
        pass
    line.close()
    return None
