import * as z from 'zod';
import { fnmatch } from '../../salt/targeting/glob.ts';
import { dictOf, isDict } from '../../salt/value.ts';
import { unpack } from '../../salt/wire/msgpack.ts';
import { Refusal } from '../errors.ts';
import { type Actions, action } from '../operator/action.ts';
import { chunks, inParallel } from '../parallel.ts';
import { rehearse } from '../reactor/rehearse.ts';
import { ALL_SHARDS, sortable } from '../store/kind.ts';
import { cursorOf, events, packedDataOf } from './event.ts';
import { fireEvent } from './fire.ts';
import { isValidTag, MAX_TAG_BYTES } from './tags.ts';

const ROWS_PER_SHARD = 200;
const MAX_REPLY_BYTES = 16 * 1024 * 1024;

const sentEvent = z.object({
  tag: z.string().refine(isValidTag, `a tag is one line of at most ${MAX_TAG_BYTES} bytes`),
  data: z.instanceof(Uint8Array).transform((packed) => {
    const data = unpack(packed);
    if (data !== null && !isDict(data)) throw new Refusal("an event's data is a mapping, such as {name: value}");
    return dictOf(data);
  }),
});

export const eventActions = {
  /**
   * The oldest first, from `sinceMs` ago by the master's clock or from the time `from`. If there is a `next`, pass it as
   * `after` for more. An event may be stored some seconds after its time, so to follow the log, ask again from
   * `now` less 10 seconds and pass the ids already seen as `known`.
   */
  'read/events': action(
    z.object({
      glob: z.string().default('*'),
      sinceMs: z.number().nonnegative().optional(),
      from: z.number().optional(),
      after: z.string().optional(),
      known: z.array(z.string()).default([]),
    }),
    async (master, { glob, sinceMs, from, after, known }) => {
      const now = master.now();
      const start = after === undefined ? sortable(from ?? now - (sinceMs ?? now)) : `${after}!`;
      const shards = await inParallel(ALL_SHARDS, (shard) =>
        master.store.page(events, shard, { from: start, limit: ROWS_PER_SHARD }),
      );
      // Beyond the end of the shortest full page, some shard may have events that were not read.
      let [next] = shards.flatMap(({ last }) => last ?? []).sort();
      const seen = new Set(known);
      const matching = shards
        .flatMap(({ items }) => items.map(({ item }) => item))
        .filter(
          (event) => (next === undefined || cursorOf(event) <= next) && !seen.has(event.id) && fnmatch(event.tag, glob),
        )
        .sort((a, b) => (cursorOf(a) < cursorOf(b) ? -1 : 1));

      const listed: { id: string; at: number; tag: string; data: Uint8Array }[] = [];
      let bytes = 0;
      for (const batch of chunks(matching, 8)) {
        const read = await inParallel(batch, async (event) => ({
          id: event.id,
          at: event.at,
          tag: event.tag,
          data: await packedDataOf(master, event),
        }));
        listed.push(...read);
        bytes += read.reduce((sum, { data }) => sum + data.length, 0);
        if (bytes > MAX_REPLY_BYTES) {
          next = batch.map(cursorOf).at(-1);
          break;
        }
      }
      return { events: listed, next, now };
    },
  ),

  /** `data` is a packed mapping. With `once`, any random text, the call can be repeated. */
  'run/event': action(
    sentEvent.extend({ once: z.string().max(100).optional() }),
    async (master, { tag, data, once }, user) => {
      await fireEvent(master, { tag, data: new Map(data).set('_user', user), once: once && `${user} ${once}` });
      return {};
    },
  ),

  /** What the reactor would do on this event. Nothing is done. */
  'run/rehearse': action(sentEvent, (master, { tag, data }) => rehearse(master, tag, data)),
} satisfies Actions;
