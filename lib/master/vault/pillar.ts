/** Vault as a source of pillar: the `vault` ext_pillar, and `salt['vault.read_secret']` in templates. */
import { TemplateFault } from '../../salt/jinja/index.ts';
import type { PillarRequest } from '../../salt/pillar/index.ts';
import { truthy } from '../../salt/python/compare.ts';
import { repr } from '../../salt/python/text.ts';
import type { VaultFunction } from '../../salt/render/index.ts';
import { type Dict, dictOf, type Value } from '../../salt/value.ts';
import { pack, unpack } from '../../salt/wire/msgpack.ts';
import type { Master } from '../master.ts';
import { inParallel } from '../parallel.ts';
import { SourceFailed } from '../pillar/errors.ts';
import { currentConfig } from '../releases/current.ts';
import type { VaultPillarSpec } from './config.ts';
import { openVault } from './connection.ts';
import type { Lookup, Reading } from './kv.ts';
import { checkPath, drawsOn, pathsFor } from './names.ts';
import { tokenNameFor } from './pillar-token.ts';
import { Reader } from './reader.ts';

const PARAMETERS: Record<VaultFunction, string[]> = {
  'vault.read_secret': ['path', 'key', 'metadata', 'default', 'version'],
  'vault.list_secrets': ['path', 'default', 'keys_only'],
  'sdb.get': ['path'],
};

export interface VaultSource {
  /** One secret for each path that the pattern gives and that exists, in order. */
  secrets(spec: VaultPillarSpec, pillar: Dict): Promise<Dict[]>;
  call(name: VaultFunction, args: Value[], kwargs: Map<string, Value>, pillar: Dict): Promise<Value>;
}

/**
 * For one attempt at one pillar, in which each secret is read once. `renderOwn` gives the pillar that policies are filled
 * in from where the pillar so far will not do: a template sees none yet, and a minion writes its own override.
 */
export function vaultSource(master: Master, request: PillarRequest, renderOwn?: () => Promise<Dict>): VaultSource {
  const minion = { id: request.id, grains: request.grains };
  let ownPillar: Promise<Dict> | undefined;
  const readers = new Map<string, Reader>();
  const readings = new Map<string, Promise<Reading>>();

  async function read(lookup: Lookup, soFar: Dict, isFit: boolean): Promise<Reading> {
    const vault = openVault(master, await currentConfig(master));
    if (!vault) throw new SourceFailed(`${lookup.path} cannot be read, as the master config has no vault: block`);
    const needsOwn = !isFit && drawsOn('pillar', vault.settings);
    if (needsOwn) ownPillar ??= renderOwn?.();
    const subject = { ...minion, pillar: (needsOwn && (await ownPillar)) || soFar };
    const name = tokenNameFor(vault, subject);
    const reader = readers.get(name) ?? new Reader(vault, subject);
    readers.set(name, reader);
    const key = JSON.stringify([name, lookup.path, lookup.list, lookup.version, lookup.metadata || undefined]);
    const pending = readings.get(key) ?? reader.read(lookup);
    readings.set(key, pending);
    const reading = await pending;
    // Merging and templates change what they are given.
    return { ...reading, data: dictOf(unpack(pack(reading.data))) };
  }

  function denial(path: string, { verdict, reason }: Reading): string {
    return verdict === 'missing'
      ? `Vault has no secret at ${path}`
      : `Vault forbids ${minion.id} to read ${path}: ${reason}`;
  }

  return {
    async secrets(spec, pillar) {
      const paths = pathsFor(spec.path, { ...minion, pillar });
      if (spec.required && paths.length === 0) {
        throw new SourceFailed(`Vault path ${spec.path} is required, but the pillar has no value to fill it in with`);
      }
      const found = await inParallel(paths, async (path) => {
        const reading = await read({ path }, pillar, !request.override);
        if (reading.verdict === 'ok') return [reading.data];
        const isMissing = reading.verdict === 'missing';
        if (isMissing ? !spec.required : spec.optional) return [];
        const advice = isMissing ? 'It is marked as required' : 'Grant it, or mark the path optional: True';
        throw new SourceFailed(`${denial(path, reading)}. ${advice}`);
      });
      return found.flat();
    },

    async call(name, args, kwargs, pillar) {
      const given = bind(name, args, kwargs);
      const key = given.get('key') ?? null;
      const lookup = lookupOf(name, given);
      const reading = await read(lookup, pillar, false);
      if (name === 'sdb.get' && reading.verdict === 'missing') return null;
      // Unlike in Salt, `default` never stands in for a secret that an outage hides: `read` has thrown by now.
      const member = given.has('keys_only') && truthy(given.get('keys_only') ?? null) ? 'keys' : key;
      const value = reading.verdict !== 'ok' ? undefined : member === null ? reading.data : reading.data.get(member);
      if (value !== undefined) return value;
      if (given.has('default')) return given.get('default') ?? null;
      if (reading.verdict !== 'ok') throw new SourceFailed(denial(lookup.path, reading));
      throw new SourceFailed(`Vault's secret at ${lookup.path} has no key ${repr(member)}`);
    },
  };
}

function bind(name: VaultFunction, args: Value[], kwargs: Map<string, Value>): Map<string, Value> {
  const parameters = PARAMETERS[name];
  const given = new Map(args.map((arg, index) => [parameters[index] ?? `number ${index + 1}`, arg]));
  const repeated = [...kwargs.keys()].find((key) => given.has(key));
  if (repeated) throw new TemplateFault(`${name} got '${repeated}' twice`);
  for (const [key, value] of kwargs) given.set(key, value);
  const unknown = [...given.keys()].find((key) => !parameters.includes(key));
  if (unknown) throw new TemplateFault(`${name} takes ${parameters.join(', ')}, and no argument ${unknown}`);
  return given;
}

function lookupOf(name: VaultFunction, given: Map<string, Value>): Lookup {
  const [text, version = null, key = null] = [given.get('path'), given.get('version'), given.get('key')];
  if (typeof text !== 'string') throw new TemplateFault(`${name} needs a path, as text`);
  if (name === 'vault.list_secrets') return { path: checkPath(text.replace(/^\/|\/$/g, '')), list: true };
  if (version !== null && !/^\d+$/.test(String(version)))
    throw new TemplateFault(`${name} needs a whole number as version`);
  return {
    path: checkPath(text.replace(/^\//, '')),
    version: version === null ? undefined : Number(version),
    metadata: key === null && truthy(given.get('metadata') ?? false),
  };
}
