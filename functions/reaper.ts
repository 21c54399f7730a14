import { handlerOf } from '../lib/master/http/handlers.ts';
import { liveMaster } from '../lib/master/live.ts';
import { tickReaper } from '../lib/master/reaping/reaper.ts';

export const handler = handlerOf(liveMaster('reaper'), tickReaper);
