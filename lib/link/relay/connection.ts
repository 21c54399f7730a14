import type { Socket } from 'node:net';
import { reasonOf } from '../errors.ts';
import type { Log } from '../log.ts';
import { FrameError, type Framing, type Port, type Transport } from './framing.ts';
import { SaltTcp } from './tcp.ts';
import { ZMTP_FIRST_BYTE, Zmtp } from './zmtp.ts';

export interface Limits {
  /** Of all messages that are arriving or await the master. */
  heldBytes: number;
  /** Of what one minion has yet to read. */
  backlogBytes: number;
  /** How often idle connections are pinged. One that is stuck in a message for two of these is dropped. */
  heartbeatMs: number;
}

export const LIMITS: Limits = { heldBytes: 512 * 2 ** 20, backlogBytes: 32 * 2 ** 20, heartbeatMs: 30_000 };

/** A connection may hold this much even when the relay is full, so that large returns cannot shut out small ones. */
const ALLOWANCE_BYTES = 16 * 1024;
const MAX_OPEN_REQUESTS = 256;

export interface Site {
  readonly transport: Transport | undefined;
  readonly limits: Limits;
  readonly log: Log;
  heldBytes: number;
  /** Gives the answer, or nothing where the minion's own retry is the better course. Never rejects. */
  answer(envelope: Buffer, from: Connection): Promise<Buffer | undefined>;
  subscribe(connection: Connection): void;
}

/** One socket from a minion, in whichever transport its first byte shows. */
export class Connection {
  readonly source: string;
  /** A tcp minion that tires of waiting signs in again on the same connection. */
  signIns = 0;
  readonly #socket: Socket;
  readonly #port: Port;
  readonly #site: Site;
  #framing: Framing | undefined;
  #buffered = 0;
  #held = 0;
  #openRequests = 0;
  #progress = '';
  #stuckBeats = 0;

  constructor(socket: Socket, port: Port, site: Site) {
    this.source = (socket.remoteAddress ?? 'unknown').replace(/^::ffff:/, '');
    this.#socket = socket;
    this.#port = port;
    this.#site = site;
    socket.on('data', (chunk) => this.#onData(chunk));
    // Minions reset their connections as a matter of course, and 'close' follows.
    socket.on('error', () => {});
    socket.on('close', () => this.#setBuffered(0));
  }

  get closed(): boolean {
    return this.#socket.destroyed;
  }

  /** `framed` holds this publish as framed for earlier subscribers, so a site shares one copy. */
  publish(payload: Buffer, framed: Map<unknown, Buffer>): void {
    const { publisher } = this.#framing as Framing;
    if (!framed.has(publisher)) framed.set(publisher, publisher(payload));
    this.#send(framed.get(publisher) as Buffer);
  }

  beat(): void {
    const { bytesRead, bytesWritten, writableLength } = this.#socket;
    const progress = writableLength > 0 ? `w${bytesWritten - writableLength}` : this.#buffered > 0 && `r${bytesRead}`;
    this.#stuckBeats = progress === this.#progress ? this.#stuckBeats + 1 : 0;
    this.#progress = progress || '';
    if (this.#stuckBeats >= 2) this.#drop('it stalled in the middle of a message');
    else if (this.#framing?.heartbeat && writableLength === 0) this.#send(this.#framing.heartbeat);
  }

  close(): void {
    this.#socket.destroy();
  }

  #onData(chunk: Buffer): void {
    try {
      this.#framing ??= this.#framingFor(chunk[0] === ZMTP_FIRST_BYTE ? 'zeromq' : 'tcp');
      for (const incoming of this.#framing.read(chunk)) {
        if (this.closed) return;
        if (incoming.kind === 'send') this.#send(incoming.bytes);
        else if (incoming.kind === 'subscribed') this.#site.subscribe(this);
        else this.#forward(incoming.envelope, incoming.reply);
      }
      this.#setBuffered(this.#framing.buffered);
      this.#checkRoom(0);
    } catch (error) {
      this.#drop(reasonOf(error));
    }
  }

  #framingFor(transport: Transport): Framing {
    const only = this.#site.transport;
    if (only && only !== transport) throw new FrameError(`this relay serves only the ${only} transport`);
    return transport === 'zeromq' ? new Zmtp(this.#port) : new SaltTcp(this.#port);
  }

  #forward(envelope: Buffer, reply: (answer: Buffer) => Buffer): void {
    if (this.#openRequests >= MAX_OPEN_REQUESTS) throw new FrameError(`it has ${MAX_OPEN_REQUESTS} requests open`);
    this.#setBuffered(0);
    this.#checkRoom(envelope.length);
    this.#openRequests++;
    this.#hold(envelope.length);
    void this.#site.answer(envelope, this).then((answer) => {
      this.#openRequests--;
      this.#hold(-envelope.length);
      if (answer) this.#send(reply(answer));
    });
  }

  #checkRoom(more: number): void {
    const { heldBytes, limits } = this.#site;
    const room = this.#held + more > ALLOWANCE_BYTES ? limits.heldBytes : 1.25 * limits.heldBytes;
    if (heldBytes + more > room && this.#held + more > 0) {
      throw new FrameError(`the relay already holds its limit of ${limits.heldBytes} bytes of requests`);
    }
  }

  #setBuffered(bytes: number): void {
    this.#hold(bytes - this.#buffered);
    this.#buffered = bytes;
  }

  #hold(bytes: number): void {
    this.#held += bytes;
    this.#site.heldBytes += bytes;
  }

  #send(bytes: Buffer): void {
    if (this.closed) return;
    const behind = this.#socket.writableLength;
    if (behind > this.#site.limits.backlogBytes) this.#drop(`it reads too slowly, and is ${behind} bytes behind`);
    else this.#socket.write(bytes);
  }

  #drop(reason: string): void {
    this.#site.log(`closed a connection from ${this.source} to the ${this.#port} port: ${reason}`);
    this.close();
  }
}
