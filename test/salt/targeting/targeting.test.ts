import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { compileTarget, fnmatch, TARGET_TYPES, TargetError } from '../../../lib/salt/targeting/index.ts';
import { dict } from '../../../lib/salt/value.ts';

const nodegroups = { pair: ['a', 'b'], loop: 'N@loop or a' };

describe('compileTarget', () => {
  it.each([
    ['web1', 'glob', ['web1'], false],
    ['a,b,a', 'list', ['a', 'b'], false],
    ['N@pair or c', 'compound', ['a', 'b', 'c'], false],
    ['web*', 'glob', undefined, false],
    ['not a', 'compound', undefined, false],
    ['a and G@os:x', 'compound', undefined, true],
  ])('knows what %s needs', (expression, type, ids, needsData) => {
    const target = compileTarget(expression, type, { nodegroups });
    expect([target.ids, target.needsData]).toEqual([ids, needsData]);
  });

  it.each([
    ['a and', 'compound', /expected a target, found the end/],
    ['a b', 'compound', /expected 'and' or 'or', found 'b'/],
    ['not N@missing', 'compound', /no nodegroup 'missing'/],
    ['constructor', 'nodegroup', /no nodegroup/],
    ['loop', 'nodegroup', /contains itself/],
    ['R@%web', 'compound', /R@ targets are not supported/],
    ['a', 'range', /target type 'range' is not supported/],
    ['(', 'pcre', /not a usable regular expression/],
    ['os:(', 'grain_pcre', /not a usable regular expression/],
    ['os', 'grain', /needs a key and a value/],
    ['10.0.0.1/8', 'ipcidr', /without host bits/],
    ['( '.repeat(10_000), 'compound', /nested at most/],
  ])('refuses the broken target %#, saying why', (expression, type, message) => {
    expect(() => compileTarget(expression, type, { nodegroups })).toThrow(message);
  });

  it('lets no pattern probe a pillar when it has to be exact', () => {
    const minion = { id: 'a', pillar: dict({ password: 'hunter2' }) };
    const probe = (expression) => compileTarget(expression, 'compound', { exactPillar: true }).matches(minion);
    expect(['I@password:h*', 'J@password:h.*', 'I@password:hunter2'].map(probe)).toEqual([false, false, true]);
  });

  it('matches or refuses any text, and never crashes', () => {
    const pieces = [...'GPIJLSEN@:*?[]!-(),\\./ ', ' and ', ' not ', 'os', '10.0.0.0', '::', '\0', '🙂', 'pair'];
    const expression = fc.array(fc.constantFrom(...pieces), { maxLength: 12 }).map((parts) => parts.join(''));
    const minion = { id: 'a', grains: dict({ os: { a: [1, { b: null }] }, ipv4: [7, 'x'], ipv6: '::1' }) };
    fc.assert(
      fc.property(expression, fc.constantFrom(...TARGET_TYPES), (text, type) => {
        try {
          expect(compileTarget(text, type, { nodegroups }).matches(minion)).toBeTypeOf('boolean');
        } catch (error) {
          expect(error).toBeInstanceOf(TargetError);
        }
      }),
      { seed: 3, numRuns: 5000 },
    );
  });

  it('ends on patterns that make a naive matcher backtrack for ever', () => {
    expect(fnmatch('a'.repeat(200), `${'*a'.repeat(50)}b`)).toBe(false);
    const grains = Array.from({ length: 30 }).reduce((inner) => dict({ a: inner, b: 1 }), dict({ a: 1 }));
    expect(compileTarget(`${'*:'.repeat(30)}x`, 'grain').matches({ id: 'a', grains })).toBe(false);
  });
});
