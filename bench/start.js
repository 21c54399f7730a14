/** `npm run bench`: installs what is missing, then runs the benchmark. */
import { install } from '../scripts/install.js';

const [missing] = await install(['salt-3008', 'node-24']);
if (missing) {
  console.error(`Cannot install ${missing.tool.title}: ${missing.reason}`);
  process.exit(1);
}
const { tsImport } = await import('tsx/esm/api');
await tsImport('./main.ts', import.meta.url);
