/** `npm test`: installs what is missing, then builds, lints, checks types and runs every test. */
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CATALOGUE, install } from './install.js';
import { run } from './run.js';
import { hasProgram, program, ROOT } from './tool-paths.js';

/** @param {string} name */
const bin = (name) => join(ROOT, 'node_modules/.bin', name);

/** @type {string[]} */
const failedChecks = [];

/** @param {string} title @param {string} command @param {string[]} args */
async function check(title, command, args) {
  await run(command, args).then(
    () => console.log(`ok: ${title}`),
    (error) => {
      failedChecks.push(title);
      console.log(`FAILED: ${title}\n${error.message}\n`);
    },
  );
}

async function checkPython() {
  if (!hasProgram('ruff', 'mypy')) return;
  await check('ruff check', program('ruff'), ['check']);
  await check('ruff format', program('ruff'), ['format', '--check']);
  await check('mypy', program('mypy'), []);
}

async function runTests() {
  const folder = mkdtempSync(join(tmpdir(), 'saltern-report-'));
  const report = join(folder, 'report.json');
  const reporters = ['--reporter=default', '--reporter=json', `--outputFile.json=${report}`];
  const clean = await run(bin('vitest'), ['run', ...reporters, ...process.argv.slice(2)], { show: true }).then(
    () => true,
    () => false,
  );
  const counts = existsSync(report) ? JSON.parse(readFileSync(report, 'utf8')) : {};
  rmSync(folder, { recursive: true });
  const { numPassedTests: passed = 0, numFailedTests: failed = 0, numPendingTests: skipped = 0 } = counts;
  // A file that does not load, or a failed hook, fails the run without failing a test.
  if (!clean && failed === 0) failedChecks.push('vitest');
  return { passed, failed, skipped };
}

const missing = await install(/** @type {import('./install.js').ToolName[]} */ (Object.keys(CATALOGUE)));
await Promise.all([
  check('build', process.execPath, ['scripts/build.js']),
  check('Biome', bin('biome'), ['check', '--error-on-warnings']),
  check('types', bin('tsc'), []),
  checkPython(),
]);
const { passed, failed, skipped } = await runTests();

for (const { tool, reason } of missing) {
  console.log(`\nSkipped ${tool.tests}. To get ${tool.title}: ${reason}`);
  if (process.env.CI) failedChecks.push(`installing ${tool.title}`);
}
if (failedChecks.length > 0) console.log(`\nFailed: ${failedChecks.join(', ')}`);
const failures = failed + failedChecks.length;
console.log(`\n${passed} passed, ${failures} failed${skipped ? `, ${skipped} skipped` : ''}`);
process.exitCode = failures > 0 ? 1 : 0;
