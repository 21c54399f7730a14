import { parseAttemptJid } from '../../salt/jid.ts';
import { type Dict, dictOf, isDict, listOf, type Value } from '../../salt/value.ts';
import { noteMinionStart } from '../consul/schedule.ts';
import { markPresent } from '../jobs/answers.ts';
import { readAttempt } from '../jobs/records.ts';
import { watchBoot } from '../jobs/startup.ts';
import type { Master } from '../master.ts';
import { settleEnvironments } from '../minion-data/minion-data.ts';
import { inParallel } from '../parallel.ts';
import type { Command, MinionRequest } from '../requests/request.ts';
import { notice } from '../work/notices.ts';
import { fireEvent, hasReactor } from './fire.ts';
import { isStartTag, isValidTag, mayFire } from './tags.ts';

const MAX_EVENTS = 1000;

/** One event's data is the whole load, as in Salt; of a list, as beacons send, it is each item's `data`. */
function eventsIn(load: Dict): { tag: Value | undefined; data: Dict }[] {
  if (!load.has('events')) return [{ tag: load.get('tag'), data: load }];
  return listOf(load.get('events'))
    .map(dictOf)
    .map((item) => {
      const data = item.get('data');
      return { tag: item.get('tag'), data: isDict(data) ? data : item };
    });
}

/** `event.send` passes on the jid of the job that called it, which lets a chain of reactions be counted across it. */
async function depthOf(master: Master, id: string, data: Dict): Promise<number> {
  const attempt = parseAttemptJid(dictOf(data.get('data')).get('__pub_jid'));
  return (attempt && (await readAttempt(master, attempt, id))?.item.depth) ?? 0;
}

async function takeStart(master: Master, { config, sender }: MinionRequest): Promise<void> {
  await Promise.all([
    markPresent(master, sender.id),
    watchBoot(master, config, sender.id),
    noteMinionStart(master, config, sender),
    settleEnvironments(master, sender.id),
  ]);
}

export const takeEvents: Command = async (master, request) => {
  const { config, nonce, sender } = request;
  const { id } = sender;
  const sent = eventsIn(request.load);
  if (sent.length > MAX_EVENTS) {
    await notice(
      master,
      `events ${id}`,
      `${id} sent ${sent.length} events in one request; those after ${MAX_EVENTS} were dropped`,
    );
  }
  await inParallel(sent.slice(0, MAX_EVENTS).entries(), async ([n, { tag, data }]) => {
    if (!isValidTag(tag))
      return notice(master, `tag ${id}`, `${id} sent an event without a usable tag; it was dropped`);
    if (!mayFire(id, tag)) {
      return notice(master, `tag ${id}`, `${id} sent the event ${tag}, which is not its own to send; it was dropped`);
    }
    const depth = hasReactor(config, tag) ? await depthOf(master, id, data) : 0;
    const once = nonce ? `event ${id} ${nonce} ${n}` : undefined;
    await fireEvent(master, { tag, data: new Map(data).set('id', id), sender: id, depth, once });
    if (isStartTag(id, tag)) await takeStart(master, request);
  });
  return { plain: null };
};
