import WebSocket from 'ws';
import { backoffMs } from './backoff.ts';
import { reasonOf } from './errors.ts';
import { proxyAgentFor } from './http.ts';
import type { Log } from './log.ts';
import { PING, RING } from './protocol.ts';

export interface DoorbellOptions {
  headers: Record<string, string>;
  /** A doorbell that is silent from one ping to the next is taken for dead. */
  pingMs: number;
  /** Called on a ring, and when the doorbell connects or drops, since a ring may have been missed. */
  onMail(): void;
  log: Log;
}

/** The WebSocket on which the master says that there is something to claim. It reconnects until closed. */
export class Doorbell {
  readonly #options: DoorbellOptions;
  #url: string | undefined;
  #socket: WebSocket | undefined;
  #retry: NodeJS.Timeout | undefined;
  #failures = 0;
  #closed = false;

  constructor(options: DoorbellOptions) {
    this.#options = options;
  }

  get connected(): boolean {
    return this.#socket?.readyState === WebSocket.OPEN;
  }

  /** Every claim's reply names the doorbell, which may have moved. */
  listenAt(url: string): void {
    if (url === this.#url || this.#closed) return;
    this.#url = url;
    this.#failures = 0;
    clearTimeout(this.#retry);
    if (this.#socket) this.#socket.terminate();
    else this.#connect();
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#retry);
    this.#socket?.terminate();
  }

  #connect(): void {
    const { headers, pingMs, onMail, log } = this.#options;
    const url = this.#url as string;
    const socket = new WebSocket(url, {
      headers,
      agent: proxyAgentFor(url),
      handshakeTimeout: 15_000,
      maxPayload: 32 * 1024,
      perMessageDeflate: false,
    });
    this.#socket = socket;
    let pinger: NodeJS.Timeout | undefined;
    let heard = true;
    socket.on('open', () => {
      pinger = setInterval(() => {
        if (heard) socket.send(PING);
        else socket.terminate();
        heard = false;
      }, pingMs);
      onMail();
    });
    socket.on('message', (data) => {
      heard = true;
      // Only a doorbell that works ends the backoff; one that opens and closes at once does not.
      this.#failures = 0;
      if (data.toString() === RING) onMail();
    });
    socket.on('error', (error) => this.#closed || log(`the doorbell is down, so polling: ${reasonOf(error)}`));
    socket.on('close', () => {
      clearInterval(pinger);
      this.#socket = undefined;
      if (this.#closed) return;
      this.#retry = setTimeout(() => this.#connect(), backoffMs(++this.#failures, 500, 30_000));
      if (pinger) onMail();
    });
  }
}
