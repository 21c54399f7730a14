import { fail } from './errors.ts';

export const LIMITS = {
  /** A step is a statement, an operation, an item visited or made, or 16 characters read or written. */
  steps: 5_000_000,
  /** Catches the work that steps cannot see, such as that of `salt[...]` functions. */
  seconds: 10,
  regexSeconds: 1,
  characters: 16_000_000,
  items: 1_000_000,
  /** Python's own limit on turning an integer into text. */
  digits: 4300,
  depth: 150,
} as const;

const STEPS_BETWEEN_CHECKS = 1000;
/** Above what a minion's message can hold. */
const UNMETERED_DEPTH = 250;

// Rendering is synchronous, so one meter serves the process. Outside `metered` nothing is counted, as
// the same code prints returns, which may be far larger than a template's output.
let untilCheck = Number.POSITIVE_INFINITY;
let stepsLeft = 0;
let deadline: number | undefined;

/** Runs `work` within the limits on steps and time. A nested call shares the outer allowance. */
export function metered<T>(work: () => T): T {
  if (deadline !== undefined) return work();
  deadline = performance.now() + LIMITS.seconds * 1000;
  stepsLeft = LIMITS.steps;
  untilCheck = STEPS_BETWEEN_CHECKS;
  try {
    return work();
  } finally {
    deadline = undefined;
    untilCheck = Number.POSITIVE_INFINITY;
  }
}

export function spend(steps: number): void {
  untilCheck -= steps;
  if (untilCheck > 0) return;
  stepsLeft -= STEPS_BETWEEN_CHECKS - untilCheck;
  untilCheck = STEPS_BETWEEN_CHECKS;
  if (stepsLeft < 0) fail(`rendering takes more than the limit of ${LIMITS.steps} steps`);
  checkTime();
}

export function checkTime(): void {
  if (deadline !== undefined && performance.now() > deadline) {
    fail(`rendering takes more than the limit of ${LIMITS.seconds} seconds`);
  }
}

export function spendOnText(characters: number): void {
  spend(characters >>> 4);
}

/** At worst, V8 compares the whole of `wanted` at each place in the text. */
export function spendOnSearch(text: string | Uint8Array, wanted: string | Uint8Array): void {
  spend((text.length * wanted.length) / 1024);
}

export function checkCharacters(count: number): void {
  if (deadline !== undefined && count > LIMITS.characters)
    fail(`text is longer than the limit of ${LIMITS.characters} characters`);
}

/** Call it before making a string of this length. */
export function reserveText(characters: number): void {
  checkCharacters(characters);
  spendOnText(Math.max(characters, 0));
}

export function checkItems(count: number): void {
  if (deadline !== undefined && count > LIMITS.items) fail(`a list is longer than the limit of ${LIMITS.items} items`);
}

export function reserveItems(count: number): void {
  checkItems(count);
  spend(count);
}

/** One step into a nested value. It also ends the walk of a value that contains itself. */
export function deeper(depth: number): number {
  const limit = deadline === undefined ? UNMETERED_DEPTH : LIMITS.depth;
  if (depth >= limit) fail(`a value is nested deeper than the limit of ${limit} levels`);
  spend(1);
  return depth + 1;
}

export function joinText(parts: readonly string[], separator = ''): string {
  let length = separator.length * (parts.length - 1);
  for (const part of parts) length += part.length;
  reserveText(length);
  return parts.join(separator);
}

/** V8 joins two strings without copying, so building a long text piece by piece is charged only for the pieces. */
export function concatText(left: string, right: string): string {
  checkCharacters(left.length + right.length);
  spendOnText(Math.min(left.length, right.length));
  return left + right;
}

/** `String.replace` for a global pattern that cannot match nothing. V8's own gathers every match first, at any cost. */
export function replaceEach(text: string, pattern: RegExp, change: (match: string) => string): string {
  let result = '';
  let copied = 0;
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    spend(2);
    result += text.slice(copied, match.index) + change(match[0]);
    copied = pattern.lastIndex;
  }
  return result + text.slice(copied);
}
