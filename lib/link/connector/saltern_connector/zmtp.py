"""The server's side of ZMTP 3 with the NULL mechanism, as a ROUTER or a PUB."""

from __future__ import annotations

from collections.abc import Callable, Iterator

MORE, LONG, COMMAND = 1, 2, 4
GREETING = (b"\xff" + bytes(8) + b"\x7f\x03\x01NULL").ljust(64, b"\0")
MAX_MESSAGE_BYTES = 64 * 2**20
MAX_SUBSCRIBER_MESSAGE_BYTES = 64 * 1024
MAX_SMALL_FRAME_BYTES = 4096
MAX_ROUTING_FRAMES = 8
BROADCAST = b"broadcast"


class FrameError(Exception):
    pass


def frame(flags: int, body: bytes) -> bytes:
    if len(body) < 256:
        return bytes([flags, len(body)]) + body
    return bytes([flags | LONG]) + len(body).to_bytes(8, "big") + body


def socket_type(properties: bytes) -> bytes:
    while properties:
        name_end = 1 + properties[0]
        end = name_end + 4 + int.from_bytes(properties[name_end : name_end + 4], "big")
        if end > len(properties):
            raise FrameError("a READY property is cut short")
        if properties[1:name_end].lower() == b"socket-type":
            return properties[name_end + 4 : end]
        properties = properties[end:]
    return b""


class Peer:
    """`read` gives that many bytes, or fewer at the end of the stream, which raises EOFError here."""

    def __init__(self, read: Callable[[int], bytes], write: Callable[[bytes], None]) -> None:
        self._read = read
        self._write = write

    def requests(self) -> Iterator[tuple[bytes, bytes]]:
        """Each envelope, after the frames that must precede its answer."""
        routing: list[bytes] = []
        for flags, body in self._frames("request", b"ROUTER", (b"REQ", b"DEALER"), MAX_MESSAGE_BYTES):
            if flags & MORE:
                routing.append(frame(MORE, body))
                if len(routing) > MAX_ROUTING_FRAMES:
                    raise FrameError("a message has too many frames")
            elif not flags & COMMAND:
                yield b"".join(routing), body
                routing = []

    def subscription(self) -> Iterator[bytes]:
        """Once, the frames that must precede each publish; then it reads on to the end."""
        subscribed = False
        for flags, body in self._frames("publish", b"PUB", (b"SUB", b"XSUB"), MAX_SUBSCRIBER_MESSAGE_BYTES):
            verb = b"\x09SUBSCRIBE" if flags & COMMAND else b"\x01"
            if not subscribed and body in (verb, verb + BROADCAST):
                subscribed = True
                yield b"" if body == verb else frame(MORE, BROADCAST)

    def _frames(self, port: str, ours: bytes, theirs: tuple[bytes, ...], limit: int) -> Iterator[tuple[int, bytes]]:
        self._greet(ours)
        ready = False
        while True:
            flags, size = self._take(2)
            if flags > COMMAND | LONG:
                raise FrameError("a frame has unknown flags")
            if flags & LONG:
                size = int.from_bytes(bytes([size]) + self._take(7), "big")
            if flags & COMMAND and flags & MORE:
                raise FrameError("a frame has unknown flags")
            if not ready and not flags & COMMAND:
                raise FrameError("a message came before READY")
            most = MAX_SMALL_FRAME_BYTES if flags & (COMMAND | MORE) else limit
            if size > most:
                raise FrameError(f"a frame of {size} bytes is over the limit of {most}")
            body = self._take(size)
            if flags & COMMAND and (not body or body[0] >= size):
                raise FrameError("a command is cut short")
            if not ready:
                if not body.startswith(b"\x05READY"):
                    raise FrameError("a message came before READY")
                if socket_type(body[6:]) not in theirs:
                    raise FrameError(f"this kind of socket does not belong on the {port} port")
                ready = True
            elif flags & COMMAND and body.startswith(b"\x04PING"):
                self._write(frame(COMMAND, b"\x04PONG" + body[7:23]))
            else:
                yield flags, body

    def _greet(self, ours: bytes) -> None:
        # libzmq holds back the rest of its greeting until it has seen ours.
        self._write(GREETING)
        start = self._take(11)
        if start[0] != 0xFF or start[9] != 0x7F or start[10] < 3:
            raise FrameError("the greeting is not ZMTP 3")
        if self._take(53)[1:21] != GREETING[12:32]:
            raise FrameError("the security mechanism is not NULL")
        self._write(frame(COMMAND, b"\x05READY\x0bSocket-Type" + len(ours).to_bytes(4, "big") + ours))

    def _take(self, size: int) -> bytes:
        data = self._read(size)
        if len(data) < size:
            raise EOFError
        return data
