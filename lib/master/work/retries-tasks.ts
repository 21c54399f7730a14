import { CONSUL_TASKS } from '../consul/tasks.ts';
import { PILLAR_TASKS } from '../pillar/tasks.ts';
import { retirementTask } from '../retirement/task.ts';
import { VAULT_TASKS } from '../vault/tasks.ts';
import type { AnyTask } from './task.ts';

/** Work that waits on Vault, Consul or another pillar source. */
export const RETRIES_TASKS: readonly AnyTask[] = [retirementTask, ...PILLAR_TASKS, ...VAULT_TASKS, ...CONSUL_TASKS];
