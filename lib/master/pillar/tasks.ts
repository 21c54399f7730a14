import type { AnyTask } from '../work/task.ts';
import { pendingTask } from './pending.ts';
import { recoveryTask } from './recovery.ts';

export const PILLAR_TASKS: AnyTask[] = [pendingTask, recoveryTask];
