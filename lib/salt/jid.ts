/** Salt's job ids: 20 digits of UTC time, in microseconds, and perhaps `_` and a suffix. */

/** The jid of a run that a minion started by itself. */
export const OWN_RUN = 'req';

/** The clock has milliseconds, so `random` (0 to 1) supplies the last three digits. */
export function makeJid(time: number, random: number): string {
  return new Date(time).toISOString().replace(/\D/g, '') + String(Math.floor(random * 1000)).padStart(3, '0');
}

/** A retry needs a new jid, as a minion ignores one that it has seen. The suffix leads back to the job. */
export function attemptJid(jid: string, attempt: number): string {
  return attempt === 1 ? jid : `${jid}_${attempt}`;
}

export function parseAttemptJid(text: unknown): { jid: string; attempt: number } | undefined {
  const [, jid, attempt] = (typeof text === 'string' && /^(\d{20})(?:_([1-9]\d{0,3}))?$/.exec(text)) || [];
  return jid === undefined ? undefined : { jid, attempt: Number(attempt ?? 1) };
}
