import { isUtf8 } from 'node:buffer';
import { type Dict, Extension, Float, integer, type Value } from '../value.ts';

export const MAX_DEPTH = 200;

/** One byte can stand for an empty map, which costs some hundred bytes of memory, so values are counted too. */
export const MAX_VALUES = 2_000_000;

export class MsgpackError extends Error {
  override readonly name = 'MsgpackError';
}

class Reader {
  readonly #bytes: Buffer;
  readonly #plain: boolean;
  #at = 0;
  #values = 0;

  constructor(bytes: Uint8Array, plain: boolean) {
    this.#bytes = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
    this.#plain = plain;
  }

  whole(): unknown {
    const value = this.#value(0);
    const left = this.#bytes.length - this.#at;
    if (left > 0) throw new MsgpackError(`${left} bytes follow the end of the message`);
    return value;
  }

  #value(depth: number): unknown {
    if (depth > MAX_DEPTH) throw new MsgpackError(`the message is nested more than ${MAX_DEPTH} levels deep`);
    if (++this.#values > MAX_VALUES) throw new MsgpackError(`the message holds more than ${MAX_VALUES} values`);
    const tag = this.#bytes[this.#take(1)] as number;
    if (tag < 0x80) return tag;
    if (tag < 0x90) return this.#map(tag & 0x0f, depth);
    if (tag < 0xa0) return this.#array(tag & 0x0f, depth);
    if (tag < 0xc0) return this.#string(tag & 0x1f);
    if (tag >= 0xe0) return tag - 0x100;
    if (tag === 0xc0) return null;
    if (tag === 0xc1) throw new MsgpackError(`byte 0xc1 at offset ${this.#at - 1} is not msgpack`);
    if (tag <= 0xc3) return tag === 0xc3;
    if (tag <= 0xc6) return this.#slice(this.#unsigned(1 << (tag - 0xc4)));
    if (tag <= 0xc9) return this.#extension(this.#unsigned(1 << (tag - 0xc7)));
    if (tag === 0xca) return this.#float(this.#bytes.readFloatBE(this.#take(4)));
    if (tag === 0xcb) return this.#float(this.#bytes.readDoubleBE(this.#take(8)));
    if (tag <= 0xce) return this.#unsigned(1 << (tag - 0xcc));
    if (tag === 0xcf) return integer(this.#bytes.readBigUInt64BE(this.#take(8)));
    if (tag <= 0xd2) return this.#bytes.readIntBE(this.#take(1 << (tag - 0xd0)), 1 << (tag - 0xd0));
    if (tag === 0xd3) return integer(this.#bytes.readBigInt64BE(this.#take(8)));
    if (tag <= 0xd8) return this.#extension(1 << (tag - 0xd4));
    if (tag <= 0xdb) return this.#string(this.#unsigned(1 << (tag - 0xd9)));
    if (tag <= 0xdd) return this.#array(this.#unsigned(2 << (tag - 0xdc)), depth);
    return this.#map(this.#unsigned(2 << (tag - 0xde)), depth);
  }

  #array(size: number, depth: number): unknown[] {
    const items: unknown[] = [];
    for (let index = 0; index < size; index++) items.push(this.#value(depth + 1));
    return items;
  }

  #map(size: number, depth: number): unknown {
    if (this.#plain) {
      const record: Record<string, unknown> = {};
      for (let index = 0; index < size; index++) {
        const key = String(this.#value(depth + 1));
        if (key === '__proto__') throw new MsgpackError('a record cannot have the key __proto__');
        record[key] = this.#value(depth + 1);
      }
      return record;
    }
    const map: Dict = new Map();
    for (let index = 0; index < size; index++)
      map.set(this.#value(depth + 1) as Value, this.#value(depth + 1) as Value);
    return map;
  }

  /** Salt writes bytes with the string type, so only valid UTF-8 becomes text. */
  #string(size: number): string | Buffer {
    const start = this.#take(size);
    if (size > 256) {
      const bytes = this.#bytes.subarray(start, this.#at);
      return isUtf8(bytes) ? bytes.toString() : bytes;
    }
    const text = this.#bytes.toString('utf8', start, this.#at);
    if (!text.includes('\ufffd')) return text;
    const bytes = this.#bytes.subarray(start, this.#at);
    return isUtf8(bytes) ? text : bytes;
  }

  #float(value: number): Float | number {
    return this.#plain ? value : new Float(value);
  }

  #extension(size: number): Extension {
    return new Extension(this.#bytes.readInt8(this.#take(1)), this.#slice(size));
  }

  #unsigned(width: number): number {
    return this.#bytes.readUIntBE(this.#take(width), width);
  }

  #slice(size: number): Buffer {
    return this.#bytes.subarray(this.#take(size), this.#at);
  }

  #take(size: number): number {
    const start = this.#at;
    if (size > this.#bytes.length - start) throw new MsgpackError('the message ends in the middle of a value');
    this.#at += size;
    return start;
  }
}

export function unpack(bytes: Uint8Array): Value {
  return new Reader(bytes, false).whole() as Value;
}

/** Reads one of Saltern's own records: maps become plain objects, and floats numbers. */
export function unpackPlain(bytes: Uint8Array): unknown {
  return new Reader(bytes, true).whole();
}
