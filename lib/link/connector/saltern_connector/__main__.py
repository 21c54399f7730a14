"""Usage: python -m saltern_connector STATE_DIR LOG_FILE NAME. The minion's hook runs this."""

from __future__ import annotations

import fcntl
import json
import logging
import os
import re
import secrets
import signal
import socket
import sys
from logging.handlers import RotatingFileHandler
from pathlib import Path

from .client import Client
from .server import Server
from .web import Web

HOME = Path(__file__).parent.parent


def write(file: Path, text: str) -> None:
    draft = file.with_suffix(".new")
    with draft.open("w") as stream:
        stream.write(text + "\n")
        stream.flush()
        os.fsync(stream.fileno())
    draft.replace(file)


def own_secret(file: Path) -> str:
    if not file.exists():
        write(file, secrets.token_urlsafe(32))
    secret = file.read_text().strip()
    if not re.fullmatch(r"[\w-]{43}", secret):
        raise ValueError(f"{file} is damaged; delete it to enrol as a new link")
    return secret


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise OSError(f"cannot listen on port {port} ({error.strerror}); install with other ports") from error


def detach() -> None:
    if os.fork():
        os._exit(0)
    os.setsid()
    # The minion may have been ignoring it.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    null = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(null, stream)


def prepare(state: Path, log_file: str, name: str) -> Server:
    os.umask(0o077)
    state.mkdir(parents=True, exist_ok=True)
    try:
        fcntl.flock(os.open(state / "lock", os.O_CREAT | os.O_RDWR), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        sys.exit(0)
    logging.basicConfig(
        handlers=[RotatingFileHandler(log_file, maxBytes=2**20, backupCount=1, encoding="utf-8")],
        format="%(asctime)s %(message)s",
        level=logging.INFO,
    )
    settings_file = HOME / "settings.json"
    installed = settings_file.stat().st_mtime_ns
    settings = json.loads(settings_file.read_text("utf-8-sig"))
    web = Web(settings.get("ca"), settings.get("proxy"))
    client = Client(web, settings["endpoint"], own_secret(state / "secret"), settings["token"], name)
    requests, publishes = listen(settings["retPort"]), listen(settings["publishPort"])

    def outdated() -> bool:
        return not settings_file.exists() or settings_file.stat().st_mtime_ns != installed

    return Server(client, requests, publishes, bytes(state), outdated)


def main(state: str, log_file: str, name: str) -> None:
    try:
        server = prepare(Path(state), log_file, name)
    except (OSError, ValueError, KeyError) as error:
        sys.exit(f"{type(error).__name__}: {error}")
    detach()
    write(Path(state, "pid"), str(os.getpid()))
    server.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
