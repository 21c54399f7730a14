"""Prints what the connector makes of each [port, hex stream] on standard input."""

import io
import json
import sys

from saltern_connector.zmtp import FrameError, Peer, frame


def outcome(port, stream):
    peer = Peer(io.BytesIO(bytes.fromhex(stream)).read, lambda _: None)
    try:
        if port == "request":
            yield from ((routing + frame(0, envelope)).hex() for routing, envelope in peer.requests())
        else:
            yield from ((prefix + frame(0, b"job")).hex() for prefix in peer.subscription())
    except FrameError as error:
        yield str(error)
    except EOFError:
        pass


json.dump([list(outcome(*case)) for case in json.load(sys.stdin)], sys.stdout)
