import { liveMaster } from '../lib/master/live.ts';
import { queueHandler } from '../lib/master/work/queue-handler.ts';
import { RETRIES_TASKS } from '../lib/master/work/retries-tasks.ts';

export const handler = queueHandler(liveMaster('retries'), RETRIES_TASKS);
