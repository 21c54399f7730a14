import { liveMaster } from '../lib/master/live.ts';
import { queueHandler } from '../lib/master/work/queue-handler.ts';
import { REACTOR_TASKS } from '../lib/master/work/reactor-tasks.ts';

export const handler = queueHandler(liveMaster('reactor'), REACTOR_TASKS);
