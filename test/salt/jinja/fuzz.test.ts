import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SourceError } from '../../../lib/salt/source-error.ts';
import { expression, template } from './generate.ts';
import { render } from './render.ts';

const PIECES =
  `{{ }} {% %} {# #} {%- -%} ( ) [ ] { } , : . | = * ** ~ - % ' " \\ \n 1 1.5 0x é 😀 \ud800 s l d salt loop self
  if else endif for in endfor set endset macro endmacro call raw endraw block endblock import as is not format`.split(
    / +/,
  );
const piece = fc.constantFrom(...PIECES);

const soup = fc.array(piece, { maxLength: 16 }).map((pieces) => pieces.join(' '));
const damaged = fc
  .tuple(
    fc.oneof(
      template,
      expression.map((code) => `{{ ${code} }}`),
    ),
    fc.nat(),
    fc.nat(3),
    piece,
  )
  .map(
    ([source, place, cut, added]) =>
      source.slice(0, place % source.length) + added + source.slice((place % source.length) + cut),
  );
const symbols = (alphabet) => fc.string({ unit: fc.constantFrom(...alphabet) }).map((text) => JSON.stringify(text));

test.each([
  [
    'pieces of syntax',
    fc.oneof(
      soup,
      soup.map((code) => `{{ ${code} }}`),
      soup.map((code) => `{% ${code} %}`),
    ),
  ],
  ['damaged templates', damaged],
  [
    'regular expressions',
    symbols('()[]{}?*+|^$\\.-<>=!:,#P1abx').map((text) => `{{ s|regex_replace(${text}, ${text}) }}`),
  ],
  ['format strings', symbols('{}[]:!.0,9rdf<').map((text) => `{{ ${text}.format(1, l) }}`)],
  ['% strings', symbols('%()*.-0sdcb9').map((text) => `{{ ${text} % d }}`)],
  ['JSON', symbols('{}[]",:\\u01e-n').map((text) => `{{ ${text}|load_json }}`)],
])('random %s give text, or an error with file and line', { timeout: 60_000 }, (_, sources) => {
  let refused = 0;
  fc.assert(
    fc.property(sources, (source) => {
      try {
        render(source);
      } catch (error) {
        if (!(error instanceof SourceError) || !(error.line >= 1) || /too deeply nested/.test(error.reason))
          throw error;
        refused++;
      }
    }),
    { seed: 1, numRuns: 1000 },
  );
  expect(refused).toBeGreaterThan(100);
});
