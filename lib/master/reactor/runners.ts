/** The runner and wheel functions that Saltern has. */
import { splitKeywords } from '../../salt/arguments.ts';
import { truthy } from '../../salt/python/compare.ts';
import { dictOf, type Loose, listOf, textOf, type Value } from '../../salt/value.ts';
import { CONSUL_RUNNERS } from '../consul/runners.ts';
import { Refusal } from '../errors.ts';
import { fireEvent } from '../events/fire.ts';
import { isValidTag } from '../events/tags.ts';
import { changeKey, type KeyAct, type KeyState, keysOf, matchIds } from '../keys/change.ts';
import { listMinions, readMinions } from '../keys/fleet.ts';
import type { Master } from '../master.ts';
import { inParallel } from '../parallel.ts';
import { VAULT_RUNNERS } from '../vault/runners.ts';
import type { Runner, RunnerCall } from './runner.ts';

const INCLUDABLE: readonly KeyState[] = ['accepted', 'rejected', 'denied'];

/** `match` is a glob, or a list of exact ids. */
function keyWheel(act: KeyAct, states: readonly KeyState[]): Runner {
  const includable = INCLUDABLE.filter((state) => !states.includes(state) && !state.startsWith(act));
  return {
    parameters: ['match', ...includable.map((state) => `include_${state}`)],
    callers: ['reactor'],
    async run(master, { args, user, depth }) {
      const match = args.get('match');
      const ids = listOf(match).flatMap((id) => textOf(id) ?? []);
      if (typeof match !== 'string' && ids.length === 0)
        throw new Refusal(`wheel.key.${act} needs \`match\`, a minion id or a glob`);
      const matched =
        typeof match === 'string'
          ? matchIds(await listMinions(master), match)
          : [...(await readMinions(master, ids)).values()];
      const wanted = [...states, ...includable.filter((state) => truthy(args.get(`include_${state}`) ?? false))];
      await inParallel(matched, async (minion) => {
        const keys = keysOf(minion).filter(({ state }) => wanted.includes(state));
        // An id holds one key, so of several the latest is accepted or rejected.
        for (const key of act === 'delete' ? keys : keys.slice(-1))
          await changeKey(master, act, key, { by: user, operator: true, depth });
      });
      return null;
    },
  };
}

export const WHEELS: Record<string, Runner> = {
  'key.accept': keyWheel('accept', ['pending']),
  'key.reject': keyWheel('reject', ['pending']),
  'key.delete': keyWheel('delete', ['pending', ...INCLUDABLE]),
};

const RUNNERS: Record<string, Runner> = {
  ...VAULT_RUNNERS,
  ...CONSUL_RUNNERS,
  'event.send': {
    parameters: ['tag', 'data'],
    callers: ['reactor'],
    async run(master, { args, once, depth }) {
      const tag = args.get('tag');
      if (!isValidTag(tag)) throw new Refusal('runner.event.send needs `tag`, one line of text');
      await fireEvent(master, { tag, data: dictOf(args.get('data')), once, depth });
      return true;
    },
  },
};

function runnersFor(caller: Runner['callers'][number]): Record<string, Runner> {
  return Object.fromEntries(Object.entries(RUNNERS).filter(([, { callers }]) => callers.includes(caller)));
}

export const REACTOR_RUNNERS = runnersFor('reactor');
export const PEER_RUNNERS = runnersFor('minion');

export function findRunner(table: Record<string, Runner>, fun: string): Runner {
  const runner = Object.hasOwn(table, fun) ? table[fun] : undefined;
  if (!runner) throw new Refusal(`Saltern has no ${fun} here; it has ${Object.keys(table).sort().join(', ')}`);
  return runner;
}

/** Gives positional arguments their names. */
export function bindArguments({ parameters }: Runner, fun: string, arg: readonly Value[]): Map<string, Value> {
  const { positional, keywords } = splitKeywords(arg);
  if (positional.length > parameters.length) throw new Refusal(`${fun} takes ${parameters.join(', ')}, and no more`);
  return new Map([
    ...positional.map((value, n): [string, Value] => [parameters[n] as string, value]),
    ...[...keywords].map(([name, value]): [string, Value] => [String(name), value]),
  ]);
}

export function callRunner(
  master: Master,
  table: Record<string, Runner>,
  fun: string,
  arg: readonly Value[],
  call: Omit<RunnerCall, 'args'>,
): Promise<Loose> {
  const runner = findRunner(table, fun);
  return runner.run(master, { ...call, args: bindArguments(runner, fun, arg) });
}
