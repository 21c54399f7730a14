import type { Config } from '../../master/config/config.ts';
import { checkReactorSls } from '../../master/reactor/check.ts';
import type { PillarSources } from '../../master/releases/sources.ts';
import type { SourceFile, SourceTree } from '../../master/releases/tree.ts';
import { compileTemplate, UnsupportedError } from '../../salt/jinja/index.ts';
import { checkTop } from '../../salt/pillar/index.ts';
import { checkSls, checkTemplate, decodeSource } from '../../salt/render/index.ts';
import { SourceError } from '../../salt/source-error.ts';
import { parseYaml } from '../../salt/yaml/index.ts';
import type { Findings } from './findings.ts';
import { secretsByGrains } from './grain-secrets.ts';
import { readBytes } from './text.ts';
import type { Environments } from './trees.ts';

type Check = (source: string, file: string) => readonly SourceError[];

async function checkFile({ file, content }: SourceFile, check: Check, findings: Findings): Promise<void> {
  const errors = await findings.attempt(() => check(decodeSource(content, file), file));
  for (const error of errors ?? []) findings.error(error, error.reason);
}

export async function checkPillar(pillar: PillarSources, config: Config, findings: Findings): Promise<void> {
  const { settings } = config.pillar;
  const isTop = (path: string): boolean => path === config.states.state_top.replace(/^salt:\/\//, '');
  const checkOf = (path: string): Check | undefined => {
    if (isTop(path)) return (source, file) => checkTop(source, file, settings, config.nodegroups);
    if (path.endsWith('.sls')) return (source, file) => checkSls(source, file, settings);
    return path.endsWith('.jinja') ? (source, file) => checkTemplate(source, file, settings) : undefined;
  };
  const checked = new Set<SourceFile>();
  const trees: SourceTree[] = [pillar.roots, ...pillar.repos.map(({ tree }) => tree)];
  for (const files of trees.flatMap((tree) => [...tree.files.values()])) {
    for (const [path, source] of files) {
      const check = checkOf(path);
      if (!check || checked.has(source)) continue;
      checked.add(source);
      await checkFile(source, check, findings);
      for (const { line, what } of secretsByGrains(source, isTop(path) ? files : undefined)) {
        const message = `${what} by grains, which a minion sets for itself; any accepted minion could get it. Select by id`;
        findings.add('warning', { file: source.file, line }, message);
      }
    }
  }
}

export async function checkReactor(sources: readonly SourceFile[], findings: Findings): Promise<void> {
  for (const source of sources) await checkFile(source, checkReactorSls, findings);
}

/** Minions render states, with filters and renderers of their own. So only what no minion could read is refused. */
export async function checkStates(
  { listings }: Environments,
  { states }: Config,
  reactor: readonly SourceFile[],
  findings: Findings,
): Promise<void> {
  const checked = new Set(reactor.map(({ file }) => file));
  for (const [name, { path, file }] of [...listings.values()].flatMap((listing) => [...listing.files])) {
    if (!name.endsWith('.sls') || checked.has(file)) continue;
    checked.add(file);
    const content = await findings.attempt(() => readBytes(path, file));
    const source = new TextDecoder().decode(content);
    const error = surelyBroken(source, file, states);
    if (error) findings.error(error, error.reason);
    const orchestration = source
      .split('\n')
      .findIndex((line) => /^\s+salt\.(state|function|runner|wheel)\b/.test(line));
    if (orchestration >= 0) {
      const message = 'Saltern runs no orchestration: make these steps a script of `saltern exec` calls';
      findings.add('warning', { file, line: orchestration + 1 }, message);
    }
  }
}

function surelyBroken(source: string, file: string, states: Config['states']): SourceError | undefined {
  const named = /^#!([^/\n]*)$/m.exec(source.split('\n', 1)[0]?.trimEnd() ?? '')?.[1];
  const pipeline = (named ?? states.renderer).replace(/^(yaml|json)_jinja$/, 'jinja|$1').split('|');
  const [first, second] = pipeline.map((renderer) => renderer.trim());
  const ownSyntax = Object.keys(states.jinja_sls_env).some((key) => /_(string|prefix)$/.test(key));
  if (first === 'jinja' && ownSyntax) return undefined;
  try {
    if (first === 'jinja' && /\{[{%#]/.test(source)) compileTemplate(source, file);
    else if (first === 'yaml' || (first === 'jinja' && second === 'yaml')) parseYaml(source, file);
  } catch (error) {
    if (!(error instanceof SourceError)) throw error;
    if (!(error instanceof UnsupportedError || /not supported|more than/.test(error.reason))) return error;
  }
  return undefined;
}
