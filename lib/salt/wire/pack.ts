import { Extension, Float, type Loose } from '../value.ts';

/** The first bytes of a sized type: its short form (or none), the sizes that fit there, then 8, 16 and 32 bits. */
type Family = readonly [fix: number, fixSizes: number, tag8: number, tag16: number, tag32: number];

const STRING: Family = [0xa0, 32, 0xd9, 0xda, 0xdb];
const BINARY: Family = [0, 0, 0xc4, 0xc5, 0xc6];
const ARRAY: Family = [0x90, 16, 0, 0xdc, 0xdd];
const MAP: Family = [0x80, 16, 0, 0xde, 0xdf];
const EXTENSION: Family = [0, 0, 0xc7, 0xc8, 0xc9];
const FIXED_EXTENSION_SIZES = [1, 2, 4, 8, 16];

class Writer {
  #buffer = Buffer.allocUnsafe(512);
  #length = 0;

  get bytes(): Buffer {
    return this.#buffer.subarray(0, this.#length);
  }

  value(value: Loose | undefined): void {
    if (typeof value === 'string') this.#string(value);
    else if (value === null || value === undefined) this.#byte(0xc0);
    else if (typeof value === 'boolean') this.#byte(value ? 0xc3 : 0xc2);
    else if (typeof value === 'number') Number.isSafeInteger(value) ? this.#integer(value) : this.#float(value);
    else if (typeof value === 'bigint') this.#bigint(value);
    else if (value instanceof Map) this.#entries(value.size, value);
    else if (Array.isArray(value)) this.#array(value);
    else if (value instanceof Float) this.#float(value.value);
    else if (value instanceof Extension) this.#extension(value);
    else if (value instanceof Uint8Array) {
      this.#header(BINARY, value.length);
      this.#raw(value);
    } else {
      const entries = Object.entries(value).filter(([, member]) => member !== undefined);
      this.#entries(entries.length, entries);
    }
  }

  #array(items: readonly Loose[]): void {
    this.#header(ARRAY, items.length);
    for (const item of items) this.value(item);
  }

  #entries(size: number, entries: Iterable<readonly [Loose, Loose | undefined]>): void {
    this.#header(MAP, size);
    for (const [key, member] of entries) {
      this.value(key);
      this.value(member);
    }
  }

  #string(text: string): void {
    const size = Buffer.byteLength(text);
    this.#header(STRING, size);
    const at = this.#reserve(size);
    this.#buffer.write(text, at);
  }

  #integer(value: number): void {
    if (value >= -32 && value < 128) this.#byte(value & 0xff);
    else if (value >= 2 ** 32 || value < -(2 ** 31)) this.#bigint(BigInt(value));
    else if (value >= 2 ** 16) this.#tagged(0xce, value, 4);
    else if (value >= 2 ** 8) this.#tagged(0xcd, value, 2);
    else if (value > 0) this.#tagged(0xcc, value, 1);
    else if (value >= -(2 ** 7)) this.#tagged(0xd0, value & 0xff, 1);
    else if (value >= -(2 ** 15)) this.#tagged(0xd1, value & 0xffff, 2);
    else this.#tagged(0xd2, value >>> 0, 4);
  }

  #bigint(value: bigint): void {
    // msgpack has nothing wider than 64 bits; Salt sends such a number as its digits.
    if (value >= 2n ** 64n || value < -(2n ** 63n)) {
      this.#string(value.toString());
      return;
    }
    this.#byte(value < 0 ? 0xd3 : 0xcf);
    const at = this.#reserve(8);
    this.#buffer.writeBigUInt64BE(BigInt.asUintN(64, value), at);
  }

  #float(value: number): void {
    this.#byte(0xcb);
    const at = this.#reserve(8);
    this.#buffer.writeDoubleBE(value, at);
  }

  #extension({ type, data }: Extension): void {
    const fixed = FIXED_EXTENSION_SIZES.indexOf(data.length);
    if (fixed >= 0) this.#byte(0xd4 + fixed);
    else this.#header(EXTENSION, data.length);
    this.#byte(type & 0xff);
    this.#raw(data);
  }

  #header([fix, fixSizes, tag8, tag16, tag32]: Family, size: number): void {
    if (size < fixSizes) this.#byte(fix | size);
    else if (tag8 && size < 2 ** 8) this.#tagged(tag8, size, 1);
    else if (size < 2 ** 16) this.#tagged(tag16, size, 2);
    else this.#tagged(tag32, size, 4);
  }

  #tagged(tag: number, unsigned: number, width: number): void {
    this.#byte(tag);
    const at = this.#reserve(width);
    this.#buffer.writeUIntBE(unsigned, at, width);
  }

  #byte(byte: number): void {
    const at = this.#reserve(1);
    this.#buffer[at] = byte;
  }

  #raw(bytes: Uint8Array): void {
    const at = this.#reserve(bytes.length);
    this.#buffer.set(bytes, at);
  }

  #reserve(size: number): number {
    const at = this.#length;
    this.#length += size;
    if (this.#length > this.#buffer.length) {
      const grown = Buffer.allocUnsafe(Math.max(this.#length + 256, this.#buffer.length * 2));
      this.#buffer.copy(grown, 0, 0, at);
      this.#buffer = grown;
    }
    return at;
  }
}

export function pack(value: Loose): Buffer {
  const writer = new Writer();
  writer.value(value);
  return writer.bytes;
}
