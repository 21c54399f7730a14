/** The server's side of ZMTP 3 with the NULL mechanism, as a ROUTER or a PUB. */
import { MAX_MESSAGE_BYTES } from '../protocol.ts';
import { FrameError, type Framing, type Incoming, MAX_SUBSCRIBER_MESSAGE_BYTES, type Port, Unread } from './framing.ts';

export const ZMTP_FIRST_BYTE = 0xff;

export const MORE = 1;
export const LONG = 2;
export const COMMAND = 4;
const GREETING_BYTES = 64;
/** Commands and the routing frames before a request's body. */
const MAX_SMALL_FRAME_BYTES = 4096;
const MAX_ROUTING_FRAMES = 8;

const SOCKETS = {
  request: { ours: 'ROUTER', theirs: ['REQ', 'DEALER'] },
  publish: { ours: 'PUB', theirs: ['SUB', 'XSUB'] },
};

export function frame(flags: number, body: Buffer): Buffer {
  if (body.length < 256) return Buffer.concat([Buffer.of(flags, body.length), body]);
  const header = Buffer.alloc(9);
  header[0] = flags | LONG;
  header.writeUInt32BE(body.length, 5);
  return Buffer.concat([header, body]);
}

export function command(name: string, data: Buffer): Buffer {
  return frame(COMMAND, Buffer.concat([Buffer.of(name.length), Buffer.from(name), data]));
}

export const GREETING = Buffer.alloc(GREETING_BYTES);
GREETING.write('\xff\0\0\0\0\0\0\0\0\x7f\x03\x01NULL', 'latin1');
const PING = command('PING', Buffer.alloc(2));
/** The one topic that every `zmq_filtering` minion takes. The job's own target list does the filtering. */
const BROADCAST = Buffer.from('broadcast');

const plainPublish = (payload: Buffer): Buffer => frame(0, payload);
const topicPublish = (payload: Buffer): Buffer => Buffer.concat([frame(MORE, BROADCAST), frame(0, payload)]);

function socketTypeIn(properties: Buffer): string | undefined {
  for (let at = 0; at < properties.length; ) {
    const nameEnd = at + 1 + properties.readUInt8(at);
    const end = nameEnd + 4 > properties.length ? Infinity : nameEnd + 4 + properties.readUInt32BE(nameEnd);
    if (end > properties.length) throw new FrameError('a READY property is cut short');
    const name = properties.toString('latin1', at + 1, nameEnd);
    if (name.toLowerCase() === 'socket-type') return properties.toString('latin1', nameEnd + 4, end);
    at = end;
  }
  return undefined;
}

export class Zmtp implements Framing {
  publisher = plainPublish;
  heartbeat: Buffer | undefined;
  readonly #port: Port;
  readonly #unread = new Unread();
  #stage: 'new' | 'greeting' | 'handshake' | 'ready' = 'new';
  #knowsPing = false;
  #subscribed = false;
  #routing: Buffer[] = [];

  constructor(port: Port) {
    this.#port = port;
  }

  get buffered(): number {
    return this.#unread.length;
  }

  read(chunk: Buffer): Incoming[] {
    const incoming: Incoming[] = [];
    this.#unread.add(chunk);
    if (this.#stage === 'new') {
      // libzmq holds back the rest of its greeting until it has seen ours.
      incoming.push({ kind: 'send', bytes: GREETING });
      this.#stage = 'greeting';
    }
    if (this.#stage === 'greeting') {
      if (!this.#readGreeting()) return incoming;
      const { ours } = SOCKETS[this.#port];
      const properties = Buffer.from(`\x0bSocket-Type\0\0\0${String.fromCharCode(ours.length)}${ours}`);
      incoming.push({ kind: 'send', bytes: command('READY', properties) });
      this.#stage = 'handshake';
    }
    for (let next = this.#nextFrame(); next; next = this.#nextFrame()) {
      const result = next.flags & COMMAND ? this.#onCommand(next.body) : this.#onMessage(next.flags, next.body);
      if (result) incoming.push(result);
    }
    return incoming;
  }

  #readGreeting(): boolean {
    const { bytes } = this.#unread;
    if (bytes.length < 11) return false;
    if (bytes[0] !== ZMTP_FIRST_BYTE || bytes[9] !== 0x7f || bytes.readUInt8(10) < 3) {
      throw new FrameError('the greeting is not ZMTP 3');
    }
    if (bytes.length < GREETING_BYTES) return false;
    if (!bytes.subarray(12, 32).equals(GREETING.subarray(12, 32))) {
      throw new FrameError('the security mechanism is not NULL');
    }
    this.#knowsPing = bytes.readUInt16BE(10) > 0x0300;
    this.#unread.take(GREETING_BYTES);
    return true;
  }

  #nextFrame(): { flags: number; body: Buffer } | undefined {
    const { bytes } = this.#unread;
    if (bytes.length < 2) return undefined;
    const flags = bytes.readUInt8(0);
    if (flags > (COMMAND | LONG)) throw new FrameError('a frame has unknown flags');
    const headerSize = flags & LONG ? 9 : 2;
    if (bytes.length < headerSize) return undefined;
    const size = flags & LONG ? bytes.readBigUInt64BE(1) : bytes.readUInt8(1);
    if (flags & COMMAND && flags & MORE) throw new FrameError('a frame has unknown flags');
    const limit = this.#limitFor(flags);
    if (size > limit) throw new FrameError(`a frame of ${size} bytes is over the limit of ${limit}`);
    const end = headerSize + Number(size);
    return bytes.length < end ? undefined : { flags, body: this.#unread.take(end).subarray(headerSize) };
  }

  #limitFor(flags: number): number {
    if (this.#stage !== 'ready' && !(flags & COMMAND)) throw new FrameError('a message came before READY');
    if (flags & (COMMAND | MORE)) return MAX_SMALL_FRAME_BYTES;
    return this.#port === 'request' ? MAX_MESSAGE_BYTES : MAX_SUBSCRIBER_MESSAGE_BYTES;
  }

  #onCommand(body: Buffer): Incoming | undefined {
    const nameEnd = 1 + (body[0] ?? 0);
    if (nameEnd > body.length) throw new FrameError('a command is cut short');
    const name = body.toString('latin1', 1, nameEnd);
    const data = body.subarray(nameEnd);
    if (this.#stage === 'handshake') {
      if (name !== 'READY') throw new FrameError('a message came before READY');
      if (!SOCKETS[this.#port].theirs.includes(socketTypeIn(data) ?? '')) {
        throw new FrameError(`this kind of socket does not belong on the ${this.#port} port`);
      }
      this.#stage = 'ready';
      if (this.#knowsPing) this.heartbeat = PING;
    }
    if (name === 'PING') return { kind: 'send', bytes: command('PONG', data.subarray(2, 18)) };
    return name === 'SUBSCRIBE' && this.#port === 'publish' ? this.#onTopic(data) : undefined;
  }

  #onMessage(flags: number, body: Buffer): Incoming | undefined {
    // ZMTP 3.0 subscribes with a message, and 3.1 with a command.
    if (this.#port === 'publish') return body[0] === 1 ? this.#onTopic(body.subarray(1)) : undefined;
    if (flags & MORE) {
      if (this.#routing.push(frame(MORE, body)) > MAX_ROUTING_FRAMES)
        throw new FrameError('a message has too many frames');
      return undefined;
    }
    const routing = this.#routing;
    this.#routing = [];
    return { kind: 'request', envelope: body, reply: (answer) => Buffer.concat([...routing, frame(0, answer)]) };
  }

  #onTopic(topic: Buffer): Incoming | undefined {
    if (this.#subscribed || (topic.length > 0 && !topic.equals(BROADCAST))) return undefined;
    this.#subscribed = true;
    if (topic.length > 0) this.publisher = topicPublish;
    return { kind: 'subscribed' };
  }
}
