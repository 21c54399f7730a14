export type Log = (line: string) => void;

const WINDOW_MS = 10_000;
const LINES_PER_WINDOW = 50;

/** An outage fails every minion's request alike, so repeats and floods are counted rather than printed. */
export function quieted(log: Log): Log {
  const seen = new Set<string>();
  let leftOut = 0;
  const endWindow = (): void => {
    if (leftOut > 0) log(`left out ${leftOut} similar lines`);
    seen.clear();
    leftOut = 0;
  };
  return (line) => {
    if (seen.size === 0) setTimeout(endWindow, WINDOW_MS).unref();
    if (seen.has(line) || seen.size >= LINES_PER_WINDOW) {
      leftOut++;
      return;
    }
    seen.add(line);
    log(line.replace(/\p{Cc}/gu, ' '));
  };
}
