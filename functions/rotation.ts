import { handlerOf } from '../lib/master/http/handlers.ts';
import { rotateDueKeys } from '../lib/master/keys/rotation.ts';
import { liveMaster } from '../lib/master/live.ts';

export const handler = handlerOf(liveMaster('rotation'), rotateDueKeys);
