/** The client's side of ZMTP 3.1, which is all that a minion needs of ZeroMQ. */
import { connect, type Socket } from 'node:net';
import { Unread } from '../../lib/link/relay/framing.ts';
import { COMMAND, command, frame, GREETING, LONG, MORE } from '../../lib/link/relay/zmtp.ts';
import { LOOPBACK } from '../../lib/local/http.ts';

/** As long as a minion waits for an answer. */
const PATIENCE_MS = 60_000;
const EMPTY = Buffer.alloc(0);

/** Resolves after the handshake. `onMessage` gets the last frame of each message. */
function open(port: number, type: 'REQ' | 'SUB', onMessage: (body: Buffer) => void): Promise<Socket> {
  return new Promise((resolve, reject) => {
    const socket = connect({ host: LOOPBACK, port, noDelay: true }).on('error', reject);
    const unread = new Unread();
    let greeted = false;
    socket.write(GREETING);
    socket.on('data', (chunk) => {
      unread.add(chunk);
      if (!greeted) {
        if (unread.length < GREETING.length) return;
        unread.take(GREETING.length);
        greeted = true;
        socket.write(command('READY', Buffer.from(`\x0bSocket-Type\0\0\0\x03${type}`)));
      }
      for (let next = nextFrame(unread); next; next = nextFrame(unread)) {
        if (next.flags & COMMAND) resolve(socket);
        else if (!(next.flags & MORE)) onMessage(next.body);
      }
    });
  });
}

function nextFrame(unread: Unread): { flags: number; body: Buffer } | undefined {
  const { bytes } = unread;
  const flags = bytes[0] ?? 0;
  const start = flags & LONG ? 9 : 2;
  if (bytes.length < start) return undefined;
  const end = start + (flags & LONG ? bytes.readUInt32BE(5) : bytes.readUInt8(1));
  return bytes.length < end ? undefined : { flags, body: unread.take(end).subarray(start) };
}

export async function subscribe(port: number, onPublish: (payload: Buffer) => void): Promise<Socket> {
  const socket = await open(port, 'SUB', onPublish);
  socket.write(command('SUBSCRIBE', EMPTY));
  return socket;
}

/** Request sockets, each with one request at a time. A new one is opened when all are busy. */
export class Requester {
  readonly #port: number;
  readonly #idle: Socket[] = [];

  constructor(port: number) {
    this.#port = port;
  }

  async request(envelope: Buffer): Promise<Buffer> {
    const socket: Socket = this.#idle.pop() ?? (await open(this.#port, 'REQ', (body) => socket.emit('reply', body)));
    let timer: NodeJS.Timeout | undefined;
    const reply = await new Promise<Buffer>((resolve, reject) => {
      timer = setTimeout(() => reject(new Error(`no answer in ${PATIENCE_MS / 1000} s`)), PATIENCE_MS);
      socket.once('reply', resolve).write(Buffer.concat([frame(MORE, EMPTY), frame(0, envelope)]));
    }).finally(() => clearTimeout(timer));
    this.#idle.push(socket);
    return reply;
  }

  close(): void {
    for (const socket of this.#idle) socket.destroy();
  }
}
