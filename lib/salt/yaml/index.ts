export { type DumpOptions, dumpYaml } from './dump.ts';
export { keyLine, MAX_ALIASED_VALUES, parseYaml } from './load.ts';
export { plainScalar } from './scalars.ts';
