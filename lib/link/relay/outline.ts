/** Finds where msgpack values end without decoding them, so that Salt's bytes pass through unchanged. */

/** For tags from 0xc4: the bytes of the length field, the bytes that always follow, and the values per unit of length. */
const SHAPES: readonly (readonly [width: number, fixed: number, values: number])[] = [
  ...[1, 2, 4].map((width) => [width, 0, 0] as const), // bin
  ...[1, 2, 4].map((width) => [width, 1, 0] as const), // ext
  ...[4, 8, 1, 2, 4, 8, 1, 2, 4, 8, 2, 3, 5, 9, 17].map((fixed) => [0, fixed, 0] as const), // numbers, fixext
  ...[1, 2, 4].map((width) => [width, 0, 0] as const), // str
  ...[2, 4].map((width) => [width, 0, 1] as const), // array
  ...[2, 4].map((width) => [width, 0, 2] as const), // map
];

/** The end of one value, found a chunk at a time: each byte is looked at once. */
export class ValueScan {
  /** The least that the value's end can be, given what has been seen. */
  end: number;
  #owed = 1;

  constructor(start = 0) {
    this.end = start;
  }

  /** `bytes` must begin as it did in earlier calls. */
  isWholeIn(bytes: Buffer): boolean {
    while (this.#owed > 0 && this.end < bytes.length) {
      const tag = bytes[this.end] as number;
      const shape = SHAPES[tag - 0xc4];
      if (shape) {
        const [width, fixed, values] = shape;
        if (this.end + width >= bytes.length) return false;
        const length = width && bytes.readUIntBE(this.end + 1, width);
        this.end += width + fixed + (values ? 0 : length);
        this.#owed += values * length;
      } else if (tag >> 4 === 0x8) this.#owed += 2 * (tag & 0x0f);
      else if (tag >> 4 === 0x9) this.#owed += tag & 0x0f;
      else if (tag >> 5 === 0x5) this.end += tag & 0x1f;
      this.end++;
      this.#owed--;
    }
    return this.#owed === 0 && this.end <= bytes.length;
  }
}

/** The encoded value of a short key in a small map, which every envelope and frame is. */
export function memberOf(map: Buffer, key: string): Buffer | undefined {
  const tag = map[0] ?? 0;
  if (tag >> 4 !== 0x8) return undefined;
  let at = 1;
  const next = (): Buffer | undefined => {
    const scan = new ValueScan(at);
    if (!scan.isWholeIn(map)) return undefined;
    const value = map.subarray(at, scan.end);
    at = scan.end;
    return value;
  };
  for (let left = tag & 0x0f; left > 0; left--) {
    const [name, value] = [next(), next()];
    if (isText(name, key)) return value;
  }
  return undefined;
}

function isText(encoded: Buffer | undefined, text: string): boolean {
  return encoded?.[0] === (0xa0 | text.length) && encoded.toString('latin1', 1) === text;
}

export function isClear(envelope: Buffer): boolean {
  return isText(memberOf(envelope, 'enc'), 'clear');
}
