/** What the Vault and Consul blocks of the master config have in common. */
import { X509Certificate } from 'node:crypto';
import * as z from 'zod';
import { parseDuration } from '../config/duration.ts';
import { messageOf } from '../master.ts';
import { SECOND } from '../time.ts';

/** `path` starts at the top of the master config. */
export interface Finding {
  readonly path: readonly (string | number)[];
  readonly message: string;
}

/** `value` is there when `errors` is empty. It is plain JSON. */
export interface Parsed<T> {
  readonly value?: T;
  readonly errors: Finding[];
  readonly notes: Finding[];
}

/** Reads a file that the config names, or throws an error that says why not. */
export type ReadFile = (path: string) => string;

/** Whom to trust: the system's authorities, nobody in particular, or these certificates. */
export type Trust = boolean | { readonly ca: string };

export const seconds = z.unknown().transform((time, context) => {
  try {
    return parseDuration(String(time)) / SECOND;
  } catch {
    context.addIssue({ code: 'custom', message: 'must be seconds, or a number with s, m, h or d' });
    return z.NEVER;
  }
});

export const httpUrl = z
  .string()
  .trim()
  .refine((text) => /^https?:\/\/[^\s/@?#]+(\/[^\s?#]*)?$/i.test(text) && URL.canParse(text), {
    error: 'must be an http:// or https:// address, with no user name and no query',
  });

export const credential = z
  .string({ error: 'must be text' })
  .trim()
  .regex(/^[\x20-\x7e]+$/, { error: 'must be one line of ASCII text' })
  .refine((text) => !text.startsWith('sdb://'), {
    error: 'cannot come from sdb://. Write the value itself: push moves it to Secrets Manager',
  });

/** Salt's `verify`: a flag, a CA bundle's path, or the certificates themselves. */
export const verify = z.union([z.boolean(), z.string().trim().min(1)]);

export function trustOf(setting: z.infer<typeof verify> | null | undefined, readFile: ReadFile): Trust {
  if (typeof setting !== 'string') return setting ?? true;
  if (setting === 'default') return true;
  const ca = certificatesIn(setting.includes('-----BEGIN') ? setting : readFile(setting));
  if (!ca) throw new Error('holds no PEM certificate');
  return { ca };
}

/** Only the certificates, so that a private key in the same file goes nowhere. A damaged one throws. */
export function certificatesIn(text: string): string {
  const blocks = text.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  return blocks.map((pem) => new X509Certificate(pem.replace(/[ \t]*\r?\n\s*/g, '\n')).toString()).join('');
}

export function findingsOf(error: z.ZodError, at: Finding['path']): Finding[] {
  return error.issues.flatMap((issue) => {
    const path = [...at, ...issue.path.map((key) => (typeof key === 'number' ? key : String(key)))];
    if (issue.code !== 'unrecognized_keys') return [finding(path, issue.message)];
    return issue.keys.map((key) => finding([...path, key], 'is not a setting that Saltern knows'));
  });
}

export function finding(path: Finding['path'], complaint: string): Finding {
  return { path, message: `${path.join(':')} ${complaint.replace(/^Invalid (input|option): /, 'is wrong: ')}` };
}

/** Runs `check`, and turns what it throws into a finding at `path`. */
export function attempt<T>(errors: Finding[], path: Finding['path'], check: () => T): T | undefined {
  try {
    return check();
  } catch (error) {
    errors.push(finding(path, `is wrong: ${messageOf(error)}`));
    return undefined;
  }
}
