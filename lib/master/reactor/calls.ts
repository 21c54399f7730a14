/** Reads the calls out of a rendered reactor SLS, in both of Salt's argument schemas. */
import { withKeywords } from '../../salt/arguments.ts';
import { str } from '../../salt/python/text.ts';
import { isTargetType } from '../../salt/targeting/index.ts';
import { type Dict, Float, isDict, type Value } from '../../salt/value.ts';
import { parseDuration } from '../config/duration.ts';
import { Refusal } from '../errors.ts';
import type { Publication } from '../jobs/publish.ts';
import { messageOf } from '../master.ts';
import { bindArguments, findRunner, REACTOR_RUNNERS, WHEELS } from './runners.ts';

export type Call = { name: string; fun: string; arg: Value[] } & (
  | {
      client: 'local';
      job: Pick<Publication, 'target' | 'deadlineMs' | 'retries' | 'waitOnlineMs' | 'batch' | 'maxErrors'>;
    }
  | { client: 'runner' | 'wheel' }
);

const LOCAL_OPTIONS = [
  'tgt',
  'tgt_type',
  'expr_form',
  'delimiter',
  'args',
  'arg',
  'kwarg',
  'deadline',
  'retry',
  'wait_online',
  'batch',
  'max_errors',
];
/** They say how long a caller waits, and a reactor never does. */
const WITHOUT_EFFECT = ['timeout', 'gather_job_timeout', 'name', 'order'];

export function tableOf(client: 'runner' | 'wheel'): typeof WHEELS {
  return client === 'wheel' ? WHEELS : REACTOR_RUNNERS;
}

/** Splits `local.state.apply`, and refuses what Saltern cannot call. */
export function parseFunction(text: string): { client: Call['client']; fun: string } {
  const [client, ...rest] = text.split('.');
  const fun = rest.join('.');
  if ((client === 'local' || client === 'cmd') && rest.length >= 2) return { client: 'local', fun };
  if (client === 'runner' && /^state\.orch/.test(fun)) {
    throw new Refusal(`${text}: Saltern runs no orchestration; use local.* calls, with batch, deadline and retry`);
  }
  if (client === 'runner' || client === 'wheel') {
    findRunner(tableOf(client), fun);
    return { client, fun };
  }
  throw new Refusal(`${text}: a reaction is local.<module>.<function>, runner.<function> or wheel.<function>`);
}

/** A list of one-key maps, or a map. */
function optionsOf(value: Value | undefined, what: string): Dict {
  if (value === undefined || value === null) return new Map();
  if (isDict(value)) return value;
  if (Array.isArray(value) && value.every(isDict)) return new Map(value.flatMap((item) => [...item]));
  throw new Refusal(`${what} must be a list of \`- name: value\` lines`);
}

function argumentsOf(options: Dict, direct: Dict): Value[] {
  if (options.has('args')) return withKeywords([], optionsOf(options.get('args'), 'args'));
  const arg = options.get('arg') ?? [];
  return withKeywords(
    Array.isArray(arg) ? arg : [arg],
    new Map([...direct, ...optionsOf(options.get('kwarg'), 'kwarg')]),
  );
}

function durationOf(options: Dict, name: string): number | undefined {
  const value = options.get(name) ?? undefined;
  try {
    const ms = value === undefined ? undefined : parseDuration(value instanceof Float ? value.value : str(value));
    if (ms === 0) throw new Error('it must be longer than 0');
    return ms;
  } catch (error) {
    throw new Refusal(`${name}: ${messageOf(error)}`);
  }
}

function countOf(options: Dict, name: string): number | undefined {
  const value = options.get(name) ?? undefined;
  if (value === undefined || (typeof value === 'number' && value >= 0)) return value;
  throw new Refusal(`${name} must be a whole number`);
}

function localCall(name: string, fun: string, options: Dict, sender: string | undefined): Call {
  const unknown = [...options.keys()]
    .map(str)
    .find((key) => !LOCAL_OPTIONS.includes(key) && !WITHOUT_EFFECT.includes(key));
  if (unknown === 'ret') throw new Refusal('ret: Saltern passes no returner on; it keeps every return itself');
  if (unknown)
    throw new Refusal(`local.${fun} has no option ${unknown}; the function's own arguments go under \`args\``);
  const tgt = options.get('tgt') ?? undefined;
  if (tgt === undefined || isDict(tgt)) throw new Refusal(`local.${fun} needs \`tgt\``);
  const type = options.get('tgt_type') ?? options.get('expr_form') ?? 'glob';
  if (typeof type !== 'string' || !isTargetType(type)) throw new Refusal(`tgt_type ${str(type)} is not supported`);
  const batch = options.get('batch') ?? undefined;
  if (batch !== undefined && !/^(\d+|\d*\.?\d+%)$/.test(str(batch)))
    throw new Refusal('batch must be a number, or a share such as 10%');

  const expression = Array.isArray(tgt) ? tgt.map(str) : str(tgt);
  const delimiter = options.has('delimiter') ? str(options.get('delimiter') ?? ':') : undefined;
  return {
    name,
    client: 'local',
    fun,
    arg: argumentsOf(options, new Map()),
    job: {
      // A minion named `*`, or `a,b`, is one minion.
      target: expression === sender ? { expression: [sender], type: 'list' } : { expression, type, delimiter },
      deadlineMs: durationOf(options, 'deadline'),
      waitOnlineMs: durationOf(options, 'wait_online'),
      retries: countOf(options, 'retry'),
      maxErrors: countOf(options, 'max_errors'),
      batch: batch === undefined ? undefined : str(batch),
    },
  };
}

function masterCall(
  name: string,
  client: 'runner' | 'wheel',
  fun: string,
  options: Dict,
  sender: string | undefined,
): Call {
  const direct = new Map([...options].filter(([key]) => key !== 'arg' && key !== 'kwarg' && key !== 'order'));
  const runner = findRunner(tableOf(client), fun);
  const args = bindArguments(runner, fun, argumentsOf(options, direct));
  const unknown = [...args.keys()].find((key) => !runner.parameters.includes(key));
  if (unknown) throw new Refusal(`${client}.${fun} takes ${runner.parameters.join(', ')}, and not ${unknown}`);
  const match = args.get('match');
  if (client === 'wheel' && (typeof match === 'string' || typeof match === 'number')) {
    args.set('match', str(match) === sender ? [str(match)] : str(match));
  }
  return { name, client, fun, arg: withKeywords([], args) };
}

/** The calls under one ID of an SLS. `sender` is the id in the event's data, which always means exactly that minion. */
export function callsOf(id: string, body: Value, sender: string | undefined): Call[] {
  const declared = typeof body === 'string' ? new Map([[body, null]]) : body;
  if (!isDict(declared)) throw new Refusal('it must name a function, such as local.state.apply');
  return [...declared].map(([key, value]) => {
    // State files may also be written `local:` with the function as the first item of the list.
    const items = Array.isArray(value) ? value : undefined;
    const named = items?.find((item) => typeof item === 'string');
    const text = named === undefined ? str(key) : `${str(key)}.${named}`;
    const { client, fun } = parseFunction(text);
    const options = optionsOf(items?.filter((item) => item !== named) ?? value, text);
    const name = `${id} ${text}`;
    return client === 'local' ? localCall(name, fun, options, sender) : masterCall(name, client, fun, options, sender);
  });
}
