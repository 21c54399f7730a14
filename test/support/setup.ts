import { afterAll, beforeEach } from 'vitest';
import { cleanUp, recentLogs } from './processes.ts';

beforeEach(({ onTestFailed }) => {
  onTestFailed(() => void process.stderr.write(recentLogs()));
});

afterAll(cleanUp);
