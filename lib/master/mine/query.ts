import { str } from '../../salt/python/text.ts';
import type { MineQuery } from '../../salt/render/index.ts';
import type { Candidate, TargetType } from '../../salt/targeting/index.ts';
import { type Dict, listOf } from '../../salt/value.ts';
import type { Config } from '../config/config.ts';
import { resolveTarget } from '../jobs/targeting.ts';
import type { Master } from '../master.ts';
import { readKept } from '../minion-data/kept.ts';
import { readMinionData } from '../minion-data/minion-data.ts';
import { expressionOf, visibleData } from './access.ts';
import { MINE } from './mine.ts';

/** By minion for one function; by function and then minion for several. Throws a `Refusal` for a broken target. */
export async function queryMine(
  master: Master,
  config: Config,
  asker: Candidate,
  { tgt, fun, tgtType }: MineQuery,
  permitted: (fun: string) => boolean = () => true,
): Promise<Dict> {
  const asked = [...new Set(typeof fun === 'string' ? fun.split(',') : listOf(fun).map(str))];
  const functions = asked.filter(permitted);
  if (functions.length === 0) return new Map();

  const target = { expression: expressionOf(tgt), type: str(tgtType).toLowerCase() as TargetType, exactPillar: true };
  const [{ ids }, [data]] = await Promise.all([
    resolveTarget(master, config, target),
    readMinionData(master, [asker.id]),
  ]);
  const reader = { ...data, ...asker };
  // In a fixed order, so that a file made from the answer does not change from run to run.
  const owners = ids.toSorted();
  const mines = await readKept(master, MINE, owners);

  const answersTo = (name: string): Dict =>
    new Map(
      owners.flatMap((id, at) => {
        const value = visibleData(mines[at]?.get(name), reader, config.nodegroups);
        return value === undefined ? [] : [[id, value]];
      }),
    );
  if (typeof fun === 'string' && asked.length === 1) return answersTo(fun);
  return new Map(functions.map((name) => [name, answersTo(name)] as const).filter(([, answers]) => answers.size > 0));
}
