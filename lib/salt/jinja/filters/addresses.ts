/** Salt's filters for IP addresses. */
import { define, entry, type Native, type Natives } from '../../python/callable.ts';
import { toList } from '../../python/collections.ts';
import { truthy } from '../../python/compare.ts';
import { fail, unsupported } from '../../python/errors.ts';
import { PyIterator } from '../../python/iterables.ts';
import { reserveItems, spend } from '../../python/limits.ts';
import { boundedInteger } from '../../python/numbers.ts';
import { assertDefined, asText, isInt, type Py, unmarked } from '../../python/objects.ts';
import { type Address, contains, type Network, parseAddress, parseNetwork } from '../../targeting/address.ts';

/** An address, with its network if it was written with one. */
interface Interface extends Address {
  readonly network: Network | undefined;
}

function parse(given: Py): Interface | undefined {
  const value = unmarked(given);
  assertDefined(value);
  spend(16);
  if (isInt(value) || value instanceof Uint8Array || Array.isArray(value))
    unsupported('an IP address that is not text');
  if (typeof value !== 'string') return undefined;
  const [address, network] = [parseAddress(value.split('/')[0] as string), parseNetwork(value, false)];
  if (address && value.includes('%')) unsupported('an IPv6 address with a scope');
  return address && network && { ...address, network: value.includes('/') ? network : undefined };
}

function addressText({ version, value }: Address): string {
  if (version === 4) return [24n, 16n, 8n, 0n].map((shift) => (value >> shift) & 255n).join('.');
  const groups = Array.from({ length: 8 }, (_, index) => ((value >> BigInt(112 - 16 * index)) & 0xffffn).toString(16));
  const padded = `:${groups.join(':')}:`;
  const zeros = (padded.match(/(:0){2,}:/g) ?? []).reduce((best, run) => (run.length > best.length ? run : best), '');
  return (zeros ? padded.replace(zeros, '::') : padded).replace(/^:(?!:)|(?<!:):$/g, '');
}

const textOf = (ip: Interface): string => addressText(ip) + (ip.network ? `/${ip.network.prefix}` : '');

/** As in Python 3.11.7. Later releases moved a few special-purpose ranges in or out of the private ones. */
const RANGES: Readonly<Record<string, string>> = {
  link_local: '169.254.0.0/16 fe80::/10',
  loopback: '127.0.0.0/8 ::1/128',
  multicast: '224.0.0.0/4 ff00::/8',
  private: `0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/29 192.0.0.170/31 192.0.2.0/24
    192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4
    ::/127 100::/64 2001::/23 2001:db8::/32 fc00::/7 fe80::/10`,
  reserved: '240.0.0.0/4 ::/3 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 fe00::/9',
  site_local: 'fec0::/10',
  unspecified: '0.0.0.0/32 ::/128',
};
const ALIASES: Readonly<Record<string, string>> = {
  'link-local': 'link_local',
  linklocal: 'link_local',
  ll: 'link_local',
  lo: 'loopback',
  'site-local': 'site_local',
  sl: 'site_local',
};

function satisfies(ip: Interface, option: string): boolean {
  if (option === 'global' || option === 'public') return !satisfies(ip, 'private');
  const name = entry(ALIASES, option) ?? option;
  if (name === 'private' && ip.value >> 32n === 0xffffn) {
    return satisfies({ version: 4, value: ip.value & 0xffffffffn, network: undefined }, name);
  }
  // Python asks these two of an IPv6 interface's whole network.
  if (ip.version === 6 && /^(loopback|unspecified)$/.test(name) && ip.network && ip.network.prefix < 128) return false;
  spend(16);
  const ranges = entry(RANGES, name)?.split(/\s+/);
  return ranges?.some((range) => contains(parseNetwork(range) as Network, ip)) ?? true;
}

function accepted(value: Py, options: Py, versions: readonly number[]): Interface | undefined {
  const ip = parse(value);
  if (!ip || !versions.includes(ip.version)) return undefined;
  const wanted = truthy(options) ? asText(options).split(',') : [];
  return wanted.every((option) => satisfies(ip, option.trim())) ? ip : undefined;
}

const isMany = (value: Py): boolean => Array.isArray(value) || value instanceof PyIterator;

/** The addresses in one text or in a list, IPv4 first. As in Salt, the first version uses up a generator. */
function select(value: Py, options: Py, versions: readonly number[]): Interface[] {
  const candidates = (): Py[] => (isMany(value) ? toList(value) : typeof unmarked(value) === 'string' ? [value] : []);
  return versions.flatMap((version) => candidates().flatMap((one) => accepted(one, options, [version]) ?? []));
}

const isIp = (...versions: number[]): Native =>
  define('ip_addr options?', (value, options = null) => accepted(value, options, versions) !== undefined);

const only = (...versions: number[]): Native =>
  define('value options?', (value, options = null) => {
    const texts = select(value, options, versions).map(textOf);
    return isMany(value) ? texts : (texts[0] ?? null);
  });

function eachNetwork(describe: (ip: Interface, network: Network) => Py): Native {
  return define('value options? version?', (value, options = null, version = null) => {
    const versions = [4, 6].filter((one) => !truthy(version) || one === version);
    const results = select(value, options, versions).map((ip) =>
      describe(ip, ip.network ?? { ...ip, prefix: ip.version === 4 ? 32 : 128 }),
    );
    return isMany(value) && results.length > 0 ? results : (results[0] ?? null);
  });
}

const sizeOf = ({ version, prefix }: Network): bigint => 1n << BigInt((version === 4 ? 32 : 128) - prefix);

function hostsOf(network: Network): Py {
  const size = Number(sizeOf(network));
  const first = size > 2 ? 1 : 0;
  const length = size - first - (network.version === 4 ? first : 0);
  reserveItems(length);
  spend(length * 4);
  return Array.from({ length }, (_, index) =>
    addressText({ ...network, value: network.value + BigInt(first + index) }),
  );
}

function filterByNetworks(values: Py, given: Py): Py {
  if (given === null) return values;
  const networks = toList(given).map((text) => parseNetwork(asText(text)) ?? fail('not an IP network'));
  const within = (addresses: Py): Py[] =>
    toList(addresses).flatMap((text) => {
      spend(networks.length + 16);
      const holds = (network: Network): boolean =>
        contains(network, parseAddress(asText(text)) ?? fail('not an IP address'));
      return networks.filter(holds).map(() => text);
    });
  return values instanceof Map ? new Map([...values].map(([name, list]) => [name, within(list)])) : within(values);
}

function wrap(value: Py): Py {
  const ip = isInt(value) && Number(value) < 2 ** 32 ? undefined : accepted(value, null, [6]);
  if (ip?.network) fail('ipwrap takes an address, not a network');
  return ip ? `[${textOf(ip)}]` : value;
}

export const ADDRESS_FILTERS: Natives = {
  filter_by_networks: define('values networks', filterByNetworks),
  ip_host: eachNetwork((ip, network) => textOf({ ...ip, network })),
  ipaddr: only(4, 6),
  ipv4: only(4),
  ipv6: only(6),
  ipwrap: define('data', (data) => (Array.isArray(data) ? data.map(wrap) : wrap(data))),
  is_ip: isIp(4, 6),
  is_ipv4: isIp(4),
  is_ipv6: isIp(6),
  network_hosts: eachNetwork((_, network) => hostsOf(network)),
  network_size: eachNetwork((_, network) => boundedInteger(sizeOf(network))),
};
