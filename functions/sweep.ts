import { handlerOf } from '../lib/master/http/handlers.ts';
import { liveMaster } from '../lib/master/live.ts';
import { discardExpired } from '../lib/master/store/stash.ts';
import { sweep } from '../lib/master/work/sweep.ts';

export const handler = handlerOf(liveMaster('sweep'), async (master) => {
  await sweep(master);
  await discardExpired(master);
});
