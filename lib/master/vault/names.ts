/** Policies, paths and metadata for one minion. What a minion chose stays text: it never adds a level or a name. */
import type { Dict } from '../../salt/value.ts';
import { messageOf } from '../master.ts';
import { isPlainPath } from '../outbound/http.ts';
import { expand, rootsOf } from '../outbound/pattern.ts';
import { SourceFailed } from '../pillar/errors.ts';
import type { VaultSettings } from './config.ts';

export interface Subject {
  readonly id: string;
  readonly grains: Dict;
  readonly pillar: Dict;
}

/** Vault decodes `%2F`, trims names and may split them at commas, so such text cannot be escaped, only refused. */
function names(pattern: string, { id, grains, pillar }: Subject, unfit: RegExp): string[] {
  try {
    return expand(pattern, { minion: id, grains, pillar }, (text, root) => {
      if (unfit.test(text) || (root !== 'pillar' && text.includes('/'))) {
        throw new Error(`its {${root}} value has a slash, a comma, a control character or an outer space`);
      }
    });
  } catch (error) {
    throw new SourceFailed(`Vault pattern '${pattern}' cannot be filled in for ${id}: ${messageOf(error)}`);
  }
}

/** Never empty: with no policies, Vault would give the token all of Saltern's, or all that its role allows. */
export function policiesFor(settings: Pick<VaultSettings, 'policies'>, subject: Subject): string[] {
  const policies = settings.policies.flatMap((pattern) => names(pattern, subject, /^\s|\s$|[,\p{Cc}]/u));
  const unique = [...new Set(policies.map((policy) => policy.toLowerCase()))].sort();
  if (unique.length === 0) throw new SourceFailed(`no Vault policy matches ${subject.id}, so it gets no token`);
  if (unique.includes('root'))
    throw new SourceFailed(`${subject.id} would get Vault's root policy, so it gets no token`);
  return unique;
}

export function pathsFor(pattern: string, subject: Subject): string[] {
  return names(pattern.replace(/^\/+|\/+$/g, ''), subject, /\p{Cc}/u).map(checkPath);
}

export function checkPath(path: string): string {
  if (isPlainPath(path)) return path;
  throw new SourceFailed(`Vault path ${JSON.stringify(path)} has an empty part, '.', '..' or a control character`);
}

/** The same keys as saltext-vault writes, so that audit queries keep working. */
export function metadataFor(
  settings: Pick<VaultSettings, 'metadata'>,
  { id, pillar }: Subject,
): Record<string, string> {
  const values = { minion: id, pillar, jid: '<no jid set>', user: '<no user set>' };
  return Object.fromEntries(
    Object.entries(settings.metadata).map(([key, pattern]) => [key, expand(pattern, values).sort().join(',')]),
  );
}

export function drawsOn(root: 'pillar' | 'grains', { policies, metadata }: VaultSettings): boolean {
  return [...policies, ...Object.values(metadata)].some((pattern) => rootsOf(pattern).includes(root));
}
