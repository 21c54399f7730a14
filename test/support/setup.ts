import { afterAll, beforeEach, expect } from 'vitest';
import { cleanUp, recentLogs } from './processes.ts';
import { allows } from './roles.ts';
import { stacks } from './stack.ts';
import { rolesTemplate } from './template.ts';

beforeEach(({ onTestFailed }) => {
  onTestFailed(() => void process.stderr.write(recentLogs()));
});

// The local stack allows any call, and AWS does not. So whatever a test made a function do, its role must allow.
afterAll(async () => {
  const calls = new Map(stacks.flatMap((stack) => stack.calls()).map((call) => [JSON.stringify(call), call]));
  await cleanUp();
  if (calls.size === 0) return;
  const template = await rolesTemplate();
  const denied = [...calls.values()].filter((call) => !allows(template, call));
  expect(denied, "calls that the function's role denies; see `access` in lib/manifest.ts").toEqual([]);
});
