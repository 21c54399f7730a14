import { fnmatch } from '../../salt/targeting/glob.ts';
import { dictOf, type Loose, toValue } from '../../salt/value.ts';
import type { Config } from '../config/config.ts';
import { type Master, randomId } from '../master.ts';
import { currentConfig } from '../releases/current.ts';
import { stash } from '../store/stash.ts';
import { DAY, stamp } from '../time.ts';
import { prompt } from '../work/prompt.ts';
import { type Event, events, reactions } from './event.ts';

export type Firing = {
  tag: string;
  /** The same value is the same event, and reacts once. With the same `at` too, it is logged once. */
  once?: string | undefined;
  at?: number | undefined;
  sender?: string | undefined;
  depth?: number | undefined;
} & ({ data: Loose } | Extract<Event['body'], { returnOf: unknown }>);

export function reactorFiles({ reactor }: Config, tag: string): string[] {
  return [...new Set(reactor.flatMap((rule) => (fnmatch(tag, rule.tag) ? rule.files : [])))];
}

export function hasReactor(config: Config, tag: string): boolean {
  return reactorFiles(config, tag).length > 0;
}

/** When this returns, the event is stored, and so is the work of reacting to it. */
export async function fireEvent(master: Master, firing: Firing): Promise<void> {
  const { tag, once, sender, depth = 0, at = master.now() } = firing;
  const config = await currentConfig(master);
  const expiresAt = at + config.jobs.keepMs;
  const body =
    'returnOf' in firing
      ? { returnOf: firing.returnOf }
      : { data: await stash(master, new Map(dictOf(toValue(firing.data))).set('_stamp', stamp(at)), expiresAt) };
  const event: Event = {
    id: once ? master.keyring.name(once) : randomId(master),
    at,
    tag,
    body,
    sender,
    depth,
    expiresAt,
  };

  if (!hasReactor(config, tag)) {
    await master.store.put(events, event);
    return;
  }
  const draft = { ...event, done: [], dueAt: master.now(), expiresAt: Math.max(expiresAt, master.now() + DAY) };
  const { item: reaction } = await master.store.ensure(reactions, draft);
  await Promise.all([master.store.put(events, { ...event, at: reaction.at }), prompt(master, reactions, reaction)]);
}
