import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { TOOLS } from '../../scripts/tool-paths.js';

/** Gives the run a folder for its own build. It is inside the checkout, so that the build finds node_modules. */
export default function setup() {
  mkdirSync(TOOLS, { recursive: true });
  const folder = mkdtempSync(join(TOOLS, 'test-run-'));
  process.env.SALTERN_TEST_RUN = folder;
  return () => rmSync(folder, { recursive: true, force: true });
}
