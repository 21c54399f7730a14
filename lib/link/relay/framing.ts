/** What a minion sent cannot be read, or is past a limit. The connection is closed. */
export class FrameError extends Error {
  override readonly name = 'FrameError';
}

export type Transport = 'zeromq' | 'tcp';
export type Port = 'request' | 'publish';

export type Incoming =
  /** `reply` frames the answer for the connection that asked. */
  | { kind: 'request'; envelope: Buffer; reply(answer: Buffer): Buffer }
  | { kind: 'subscribed' }
  /** Bytes that the transport itself owes the peer. */
  | { kind: 'send'; bytes: Buffer };

/** One connection's side of a transport, apart from its socket. */
export interface Framing {
  /** Bytes held of a message that is not whole yet. */
  readonly buffered: number;
  read(chunk: Buffer): Incoming[];
  /** Frames a publish. Connections that share this function can share its result. */
  readonly publisher: (payload: Buffer) => Buffer;
  /** Bytes that keep an idle connection open through proxies, where the transport has any. */
  readonly heartbeat: Buffer | undefined;
}

/** A subscriber sends only its topics or its hello. */
export const MAX_SUBSCRIBER_MESSAGE_BYTES = 64 * 1024;

const EMPTY = Buffer.alloc(0);

/** Bytes received and not yet parsed. It grows by doubling, so a message that trickles in costs linear time. */
export class Unread {
  #store: Buffer = EMPTY;
  #start = 0;
  #end = 0;

  get length(): number {
    return this.#end - this.#start;
  }

  get bytes(): Buffer {
    return this.#store.subarray(this.#start, this.#end);
  }

  add(chunk: Buffer): void {
    if (this.length === 0) {
      this.#replace(chunk, chunk.length);
      return;
    }
    if (this.#end + chunk.length > this.#store.length) {
      const grown = Buffer.allocUnsafe(2 * this.length + chunk.length);
      this.#replace(grown, this.bytes.copy(grown));
    }
    this.#end += chunk.copy(this.#store, this.#end);
  }

  /** What is taken is never written over. */
  take(size: number): Buffer {
    const taken = this.#store.subarray(this.#start, this.#start + size);
    this.#start += size;
    if (this.length === 0) this.#replace(EMPTY, 0);
    return taken;
  }

  #replace(store: Buffer, end: number): void {
    this.#store = store;
    this.#start = 0;
    this.#end = end;
  }
}
