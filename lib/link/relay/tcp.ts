/** Salt's `tcp` transport: a stream of msgpack maps `{head, body}` with no length prefix. */
import { pack } from '../../salt/wire/msgpack.ts';
import { MAX_MESSAGE_BYTES } from '../protocol.ts';
import { FrameError, type Framing, type Incoming, MAX_SUBSCRIBER_MESSAGE_BYTES, type Port, Unread } from './framing.ts';
import { memberOf, ValueScan } from './outline.ts';

const HEAD = Buffer.from('\x82\xa4head', 'latin1');
const BODY = Buffer.from('\xa4body', 'latin1');

const publish = (payload: Buffer): Buffer => pack({ head: {}, body: payload });

export class SaltTcp implements Framing {
  readonly publisher = publish;
  readonly heartbeat = undefined;
  readonly #port: Port;
  readonly #unread = new Unread();
  #scan = new ValueScan();

  constructor(port: Port) {
    this.#port = port;
  }

  get buffered(): number {
    return this.#unread.length;
  }

  read(chunk: Buffer): Incoming[] {
    const incoming: Incoming[] = [];
    const limit = this.#port === 'request' ? MAX_MESSAGE_BYTES : MAX_SUBSCRIBER_MESSAGE_BYTES;
    this.#unread.add(chunk);
    while (this.#unread.length > 0) {
      const { bytes } = this.#unread;
      if (bytes[0] !== HEAD[0]) {
        throw new FrameError('this is neither the zeromq nor the tcp transport (ws and ssl are not supported)');
      }
      const whole = this.#scan.isWholeIn(bytes);
      if (this.#scan.end > limit) throw new FrameError(`a message is over the limit of ${limit} bytes`);
      if (!whole) break;
      incoming.push(this.#onMessage(this.#unread.take(this.#scan.end)));
      this.#scan = new ValueScan();
    }
    return incoming;
  }

  #onMessage(message: Buffer): Incoming {
    const [head, body] = [memberOf(message, 'head'), memberOf(message, 'body')];
    if (!head || !body) throw new FrameError('a message has no head or no body');
    // The hello is sealed with a key that a link does not have, so it only shows that a minion is listening.
    if (this.#port === 'publish') return { kind: 'subscribed' };
    return { kind: 'request', envelope: body, reply: (answer) => Buffer.concat([HEAD, head, BODY, answer]) };
  }
}
