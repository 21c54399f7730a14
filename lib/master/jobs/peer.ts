/** `peer` and `peer_run`: what one minion may ask of the others and of the master. An empty reply means "not allowed". */
import { parseAttemptJid } from '../../salt/jid.ts';
import { compileRegex } from '../../salt/python/regex.ts';
import { isTargetType } from '../../salt/targeting/index.ts';
import { type Dict, dict, dictOf, listOf, textOf, type Value } from '../../salt/value.ts';
import type { PeerRule } from '../config/config.ts';
import { Refusal } from '../errors.ts';
import { inParallel } from '../parallel.ts';
import { callRunner, findRunner, PEER_RUNNERS } from '../reactor/runners.ts';
import type { Command } from '../requests/request.ts';
import { unstash } from '../store/stash.ts';
import { jobs } from './job.ts';
import { publishJob } from './publish.ts';
import { idsOf } from './records.ts';
import { targets } from './target.ts';
import { resolveTarget, type TargetSpec } from './targeting.ts';

const NOT_ALLOWED = { sealed: {} };

/** As Python's `re.match`, which Salt uses here: anchored at the start only. */
function startsLike(pattern: string, text: string): boolean {
  return compileRegex(pattern).exec(text)?.index === 0;
}

function grantsFor(rules: readonly PeerRule[], id: string, fun: string): PeerRule['grants'] {
  const grants = rules.flatMap((rule) => (startsLike(rule.minions, id) ? rule.grants : []));
  return grants.filter(({ functions }) => functions.some((pattern) => startsLike(pattern, fun)));
}

function targetOf(load: Dict): TargetSpec | undefined {
  const type = load.get('tgt_type') ?? 'glob';
  const tgt = load.get('tgt');
  const expression = Array.isArray(tgt) ? tgt.flatMap((id) => textOf(id) ?? []) : textOf(tgt);
  return expression !== undefined && typeof type === 'string' && isTargetType(type)
    ? { expression, type, exactPillar: true }
    : undefined;
}

export const peerPublish: Command = async (master, { load, sender, config, nonce }) => {
  const fun = textOf(load.get('fun')) ?? '';
  const target = targetOf(load);
  const grants = grantsFor(config.peer, sender.id, fun);
  if (!target || grants.length === 0 || fun.startsWith('publish.')) return NOT_ALLOWED;
  try {
    const { ids } = await resolveTarget(master, config, target);
    const covers = await inParallel(grants, async (grant) => {
      if (grant.target === undefined) return true;
      const allowed = new Set(
        (await resolveTarget(master, config, { expression: grant.target, type: 'compound' })).ids,
      );
      return ids.every((id) => allowed.has(id));
    });
    if (!covers.includes(true)) return NOT_ALLOWED;
    // The very minions that were checked: resolving the target again might find more.
    const { jid, minions } = await publishJob(master, {
      fun,
      arg: listOf(load.get('arg')),
      target: { expression: ids, type: 'list' },
      user: `minion:${sender.id}`,
      peer: sender.id,
      once: nonce ? `peer ${sender.id} ${nonce}` : undefined,
    });
    return jid ? { sealed: { jid, minions } } : NOT_ALLOWED;
  } catch (error) {
    if (error instanceof Refusal) return NOT_ALLOWED;
    throw error;
  }
};

export const peerReturns: Command = async (master, { load, sender }) => {
  const asked = parseAttemptJid(load.get('jid'));
  const job = asked && (await master.store.get(jobs, asked))?.item;
  if (!job || job.peer !== sender.id) return NOT_ALLOWED;
  const found = await master.store.getMany(
    targets,
    (await idsOf(master, job)).map((id) => ({ jid: job.jid, id })),
  );
  const returns = await inParallel(found, async (stored): Promise<[Value, Value][]> => {
    if (!stored?.item.result) return [];
    const { load: kept, retcode, success } = stored.item.result;
    const whole = dictOf(await unstash(master, kept));
    return [[stored.item.id, dict({ ret: whole.get('return') ?? null, retcode, success, out: whole.get('out') })]];
  });
  return { sealed: new Map(returns.flat()) };
};

/** As in Salt, `name=value` is a keyword. Other text stays as it is, since one of them may be a minion's id. */
async function runnerArguments(fun: string, load: Dict): Promise<Value[]> {
  const { parameters } = findRunner(PEER_RUNNERS, fun);
  const arg = listOf(load.get('arg'));
  const isKeyword = (item: Value): item is string =>
    typeof item === 'string' && parameters.some((name) => item.startsWith(`${name}=`));
  if (!arg.some(isKeyword)) return arg;
  const { parseArguments } = await import('../../salt/command-line.ts');
  return [...arg.filter((item) => !isKeyword(item)), ...parseArguments(arg.filter(isKeyword))];
}

export const peerRun: Command = async (master, { load, sender, config, nonce }) => {
  const fun = textOf(load.get('fun')) ?? '';
  if (grantsFor(config.peerRun, sender.id, fun).length === 0) return NOT_ALLOWED;
  const user = `minion:${sender.id}`;
  try {
    const call = { config, sender, user, depth: 0, once: `${user} ${nonce || master.now()}` };
    return { sealed: await callRunner(master, PEER_RUNNERS, fun, await runnerArguments(fun, load), call) };
  } catch (error) {
    if (error instanceof Refusal) return { sealed: { error: error.message } };
    throw error;
  }
};
