/** IP addresses and networks, read as strictly as Python's `ipaddress` reads them. */
import { isIP } from 'node:net';

export interface Address {
  readonly version: 4 | 6;
  readonly value: bigint;
}

export interface Network extends Address {
  readonly prefix: number;
}

const BITS = { 4: 32, 6: 128 } as const;

export function parseAddress(text: string): Address | undefined {
  const version = isIP(text);
  if (version === 4) return { version, value: join(text.split('.'), 8n, '') };
  if (version !== 6) return undefined;
  const groups = (half = ''): string[] => half.split(':').filter(Boolean);
  const [head, tail] = text
    .replace(/%.*/, '')
    .replace(/[\d.]+\.\d+$/, (dotted) => {
      const value = join(dotted.split('.'), 8n, '');
      return `${(value >> 16n).toString(16)}:${(value & 0xffffn).toString(16)}`;
    })
    .split('::');
  const zeros = Array<string>(8 - groups(head).length - groups(tail).length).fill('0');
  return { version, value: join([...groups(head), ...zeros, ...groups(tail)], 16n, '0x') };
}

/** A bare address is a network of one. With `strict`, an address with host bits set is not a network. */
export function parseNetwork(text: string, strict = true): Network | undefined {
  const [base = '', mask, ...rest] = text.split('/');
  const address = parseAddress(base);
  if (!address || rest.length > 0) return undefined;
  const bits = BITS[address.version];
  const prefix = mask === undefined ? bits : prefixOf(mask, address.version);
  if (prefix === undefined || prefix > bits) return undefined;
  const hostBits = BigInt(bits - prefix);
  const value = (address.value >> hostBits) << hostBits;
  return strict && value !== address.value ? undefined : { version: address.version, value, prefix };
}

export function contains(network: Network, address: Address): boolean {
  const hostBits = BigInt(BITS[network.version] - network.prefix);
  return network.version === address.version && address.value >> hostBits === network.value >> hostBits;
}

function prefixOf(mask: string, version: 4 | 6): number | undefined {
  if (/^\d+$/.test(mask)) return Number(mask);
  if (version !== 4 || isIP(mask) !== 4) return undefined;
  const bits = join(mask.split('.'), 8n, '').toString(2).padStart(32, '0');
  return (/^(1*)0*$/.exec(bits) ?? /^(0*)1*$/.exec(bits))?.[1]?.length;
}

function join(groups: string[], width: bigint, radix: string): bigint {
  return groups.reduce((sum, group) => (sum << width) + BigInt(radix + group), 0n);
}
