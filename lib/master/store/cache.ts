import { LRUCache } from 'lru-cache';
import { type Master, perMaster } from '../master.ts';

export interface BriefCache<T> {
  get(master: Master, key?: string): Promise<T>;
  forget(master: Master, key?: string): void;
}

/** Keeps what `load` gives for `ms` from the start of the read. It never keeps a failure or an `undefined`. */
export function briefly<T>(ms: number, load: (master: Master, key: string) => Promise<T>): BriefCache<T> {
  const entries = perMaster(() => new LRUCache<string, { until: number; value: Promise<T> }>({ max: 5000 }));
  return {
    async get(master, key = '') {
      const known = entries(master).get(key);
      if (known && known.until > master.now()) return known.value;
      const entry = { until: master.now() + ms, value: load(master, key) };
      entries(master).set(key, entry);
      let value: T | undefined;
      try {
        value = await entry.value;
        return value;
      } finally {
        if (value === undefined) entries(master).delete(key);
      }
    },
    forget: (master, key = '') => void entries(master).delete(key),
  };
}
