/** The target types that a compound target is made of. */
import { compileRegex } from '../python/regex.ts';
import { type Dict, textOf } from '../value.ts';
import { contains, parseAddress, parseNetwork } from './address.ts';
import { fnmatch, isGlob } from './glob.ts';
import { subdictMatch, type TextMatcher } from './subdict.ts';
import { type Target, TargetError, type TargetOptions, type TargetType } from './target.ts';

export type SimpleType = Exclude<TargetType, 'compound' | 'nodegroup'>;

const MAX_KEY_STEPS = 32;
const NOTHING: Dict = new Map();
const exactly: TextMatcher = (text, pattern) => text === pattern;

export function simpleTarget(expression: string, type: SimpleType, options: TargetOptions): Target {
  const { delimiter = ':', exactPillar } = options;
  switch (type) {
    case 'glob':
      if (!isGlob(expression)) return listTarget([expression]);
      return { needsData: false, matches: ({ id }) => fnmatch(id, expression) };
    case 'list':
      return listTarget(expression.split(',').filter(Boolean));
    case 'pcre': {
      const matches = startMatcher(expression);
      return { needsData: false, matches: ({ id }) => matches(id) };
    }
    case 'ipcidr':
      return addressTarget(expression);
    case 'grain':
      return dataTarget('grains', expression, delimiter, fnmatch);
    case 'grain_pcre':
      return dataTarget('grains', expression, delimiter, regexMatcher(expression, delimiter));
    case 'pillar':
      return dataTarget('pillar', expression, delimiter, exactPillar ? exactly : fnmatch);
    case 'pillar_pcre':
      return dataTarget('pillar', expression, delimiter, exactPillar ? exactly : regexMatcher(expression, delimiter));
    case 'pillar_exact':
      return dataTarget('pillar', expression, delimiter, exactly);
  }
}

export function listTarget(ids: readonly string[]): Target {
  const wanted = new Set(ids);
  return { needsData: false, ids: [...wanted], matches: ({ id }) => wanted.has(id) };
}

function dataTarget(source: 'grains' | 'pillar', expression: string, delimiter: string, matcher: TextMatcher): Target {
  const steps = delimiter === '' ? 0 : expression.split(delimiter).length;
  if (steps < 2) throw new TargetError(`'${expression}' needs a key and a value, as in key${delimiter}value`);
  if (Math.max(steps, expression.split(':').length) > MAX_KEY_STEPS) {
    throw new TargetError(`a target has at most ${MAX_KEY_STEPS} nested keys`);
  }
  return {
    needsData: true,
    matches: (minion) => subdictMatch(minion[source] ?? NOTHING, expression, delimiter, matcher),
  };
}

function addressTarget(expression: string): Target {
  const network = parseNetwork(expression);
  if (!network) throw new TargetError(`'${expression}' is not an IP address, or a network without host bits`);
  return {
    needsData: true,
    matches: ({ grains }) =>
      [grains?.get(`ipv${network.version}`)].flat().some((item) => {
        const address = parseAddress(textOf(item) ?? '');
        return address !== undefined && contains(network, address);
      }),
  };
}

/** Python's `re.match`: anchored at the start only. */
function startMatcher(pattern: string): (text: string) => boolean {
  const guarded = <T>(work: () => T): T => {
    try {
      return work();
    } catch (cause) {
      throw new TargetError(`'${pattern}' is not a usable regular expression: ${(cause as Error).message}`, { cause });
    }
  };
  const regex = guarded(() => compileRegex(pattern, 'y'));
  return (text) => guarded(() => text.search(regex) === 0);
}

/** Where the key ends is not known in advance. A split that leaves a broken pattern matches nothing, unless all do. */
function regexMatcher(expression: string, delimiter: string): TextMatcher {
  const matchers = new Map<string, ((text: string) => boolean) | TargetError>();
  const matcherFor = (pattern: string): ((text: string) => boolean) | TargetError => {
    try {
      if (!matchers.has(pattern)) matchers.set(pattern, startMatcher(pattern));
    } catch (error) {
      matchers.set(pattern, error as TargetError);
    }
    return matchers.get(pattern) as ReturnType<typeof matcherFor>;
  };
  const steps = expression.split(delimiter, MAX_KEY_STEPS + 1);
  const splits = steps.slice(1).map((_, at) =>
    matcherFor(
      steps
        .slice(at + 1)
        .join(delimiter)
        .toLowerCase(),
    ),
  );
  // A last `*` is no regular expression, but asks whether a dict is there.
  if (splits.length > 0 && steps.at(-1) !== '*' && splits.every((split) => split instanceof TargetError))
    throw splits[0];
  return (text, pattern) => {
    const matcher = matcherFor(pattern);
    return !(matcher instanceof TargetError) && matcher(text);
  };
}
