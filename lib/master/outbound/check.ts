import { messageOf } from '../master.ts';
import type { Check } from '../operator/action.ts';

/** A line of `saltern status`: what `probe` says, or the error that it throws. */
export async function check(name: string, probe: () => Promise<string>): Promise<Check> {
  try {
    return { name, ok: true, detail: await probe() };
  } catch (error) {
    return { name, ok: false, detail: messageOf(error) };
  }
}
