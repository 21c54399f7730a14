import { consulActions } from '../consul/actions.ts';
import { eventActions } from '../events/actions.ts';
import { jobActions } from '../jobs/actions.ts';
import { keyActions } from '../keys/actions.ts';
import { tokenActions } from '../links/actions.ts';
import { migrationActions } from '../migration/actions.ts';
import { pillarActions } from '../pillar/actions.ts';
import { reapingActions } from '../reaping/actions.ts';
import { releaseActions } from '../releases/actions.ts';
import type { Actions } from './action.ts';
import { statusActions } from './status.ts';

/** The whole operator API, by the path after `/v1/operator/`. */
export const ACTIONS = {
  ...consulActions,
  ...eventActions,
  ...jobActions,
  ...keyActions,
  ...migrationActions,
  ...pillarActions,
  ...reapingActions,
  ...releaseActions,
  ...statusActions,
  ...tokenActions,
} satisfies Actions;

export type Api = typeof ACTIONS;
