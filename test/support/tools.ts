/** Where the real programs are. `npm test` installs them; see scripts/install.js. */
export { hasProgram, hasSalt, program, SALT_LINES, saltBin } from '../../scripts/tool-paths.js';

export type SaltLine = '3006' | '3007' | '3008';
