import type { Nodegroups } from '../targeting/index.ts';
import type { Dict, Value } from '../value.ts';
import type { Fetches } from './fetches.ts';
import type { RenderSettings } from './settings.ts';

export interface TemplateSource {
  /** Its name in messages. */
  readonly file: string;
  readonly source: string;
}

export interface HttpRequest {
  readonly url: string;
  readonly method: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string | undefined;
}

export interface HttpResponse {
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: Uint8Array;
}

export interface MineQuery {
  readonly tgt: Value;
  readonly fun: Value;
  readonly tgtType: Value;
}

/** `sdb.get` takes a path, and gives None for a secret that is missing, but not for one that is forbidden. */
export type VaultFunction = 'vault.read_secret' | 'vault.list_secrets' | 'sdb.get';

/**
 * What templates may reach outside the tree. A function whose source is left out is refused by name. A source throws a
 * `TemplateFault` when the template is to blame; any other error ends the render and passes through.
 */
export interface Sources {
  mine?(query: MineQuery): Promise<Dict>;
  vault?(name: VaultFunction, args: Value[], kwargs: Map<string, Value>, pillar: Dict): Promise<Value>;
  http?(request: HttpRequest): Promise<HttpResponse>;
  /** From `file_roots`. */
  file?(saltenv: string, path: string): Promise<Uint8Array | undefined>;
  /** Armored private keys. */
  gpgKeys?(): Promise<string[]>;
}

/** All that one attempt to render one file can see. */
export interface Scope {
  /** `grains`, `pillar` and `opts` are among them, and the `salt[...]` functions read those. Templates may change them. */
  readonly variables: Record<string, Value>;
  readonly settings: RenderSettings;
  readonly nodegroups: Nodegroups;
  readonly sources: Sources;
  readonly fetches: Fetches;
  /** What templates print stays text, and never becomes YAML structure. */
  readonly untrusted?: boolean | undefined;
  /** A path from the root of the tree. */
  load(path: string): TemplateSource | undefined;
}
