import { deepCopy } from '../merge.ts';
import type { Nodegroups } from '../targeting/index.ts';
import type { Value } from '../value.ts';
import { Fetches, untilFetched } from './fetches.ts';
import { renderPipe } from './pipe.ts';
import type { Sources, TemplateSource } from './scope.ts';
import { DEFAULT_RENDER_SETTINGS, type RenderSettings } from './settings.ts';
import { slsVariables } from './source.ts';

export { checkSls, checkTemplate } from './check.ts';
export { FUNCTION_NAMES } from './functions/table.ts';
export type * from './scope.ts';
export { DEFAULT_RENDER_SETTINGS, type RenderSettings, renderSettings } from './settings.ts';
export { decodeSource } from './source.ts';

export interface RenderOptions {
  /** They are not changed. `grains`, `pillar` and `opts` are empty unless given. */
  readonly variables: Readonly<Record<string, Value>>;
  /** For `import` and `include`. */
  load(path: string): TemplateSource | undefined | Promise<TemplateSource | undefined>;
  readonly settings?: RenderSettings;
  readonly nodegroups?: Nodegroups;
  readonly sources?: Sources;
  /** The variables hold text from a minion. What the template prints stays text, and never becomes YAML structure. */
  readonly untrusted?: boolean;
}

/** Renders one SLS file that stands alone, such as a reactor's. A fault in it is a `SourceError`. */
export function renderSls(input: TemplateSource, options: RenderOptions): Promise<Value> {
  const { settings = DEFAULT_RENDER_SETTINGS, nodegroups = {}, sources = {}, untrusted } = options;
  const fetches = new Fetches();
  return untilFetched(() =>
    renderPipe(input, {
      variables: {
        grains: new Map(),
        pillar: new Map(),
        opts: new Map(),
        saltenv: 'base',
        ...slsVariables(input.file, ''),
        ...Object.fromEntries(Object.entries(options.variables).map(([name, value]) => [name, deepCopy(value)])),
      },
      settings,
      nodegroups,
      sources,
      fetches,
      untrusted,
      load: (path) => fetches.now(`load ${path}`, async () => options.load(path)),
    }),
  );
}
