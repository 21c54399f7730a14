import { coldStart } from './cold-start.ts';
import { deletion } from './deletion.ts';
import { fleet } from './fleet.ts';
import { idle } from './idle.ts';
import { minion } from './minion.ts';
import { requests } from './requests.ts';

export const PARTS = { requests, minion, 'cold-start': coldStart, deletion, fleet, idle };

export type PartName = keyof typeof PARTS;

export interface Setting {
  date: string;
  machine: string;
  node: string;
  salt: string;
}

export type Results = { [Name in PartName]: Awaited<ReturnType<(typeof PARTS)[Name]>> & { setting: Setting } };
