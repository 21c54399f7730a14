import { pageTask } from '../jobs/page-task.ts';
import { fanOutTask } from '../jobs/publish.ts';
import { bootTask } from '../jobs/startup.ts';
import { choresTask } from '../keys/chores.ts';
import { reactionTask } from '../reactor/task.ts';
import type { AnyTask } from './task.ts';

/** Work that needs nothing outside AWS, so no outage of Vault or Consul can hold it up. */
export const REACTOR_TASKS: readonly AnyTask[] = [reactionTask, fanOutTask, pageTask, bootTask, choresTask];
