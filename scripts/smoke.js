/** `npm run smoke -- ENDPOINT`: a real minion on this machine against a deployed master, which it leaves as it was. */
import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { minionConfig } from './minion-config.js';
import { admit, atEnd, capture, end, SCRATCH, serve, session, show, startMinion } from './session.js';

const NAME = `saltern-smoke-${randomBytes(4).toString('hex')}`;

const MINION = {
  // The master's reactors may send any new minion a highstate, which must not run on this machine.
  whitelist_modules: ['test', 'cp', 'config'],
  // Nor may what its pillar schedules.
  schedule: { enabled: false },
  beacons: { enabled: false },
  // A minion trims a longer return itself.
  max_event_size: 2 ** 24,
};

const [endpoint = '', ...rest] = process.argv.slice(2);
if (!URL.canParse(endpoint) || rest.length > 0) {
  console.error(
    'usage: npm run smoke -- ENDPOINT\nIt needs the Keys and Run policies, and a master that has had a push.',
  );
  process.exit(2);
}
process.env.SALTERN_ENDPOINT = endpoint;

/** @param {string[]} call */
function returnOf(...call) {
  return JSON.parse(capture('exec', NAME, ...call, '--out', 'json'))[NAME];
}

await session(async () => {
  show('status');
  const token = join(SCRATCH, 'token');
  writeFileSync(token, capture('token', 'create', NAME, '--relay', '--uses', '1', '--expires', '1h'));
  atEnd(() => show('token', 'revoke', NAME, '--links'));

  const where = [
    '--host',
    '127.0.0.1',
    '--ret-port',
    '0',
    '--publish-port',
    '0',
    '--state-dir',
    join(SCRATCH, 'relay'),
  ];
  const ready = await serve('relay', '--endpoint', endpoint, '--token-file', token, ...where);
  const [retPort = 0, publishPort = 0] = ['ret', 'publish'].map((port) =>
    Number(ready.match(`${port}-port=(\\d+)`)?.[1]),
  );

  startMinion({ ...minionConfig({ id: NAME, root: join(SCRATCH, 'minion'), retPort, publishPort }), ...MINION });
  atEnd(() => show('key', '-y', '-d', NAME));
  await admit(NAME);
  show('exec', NAME, 'test.ping');
  console.log(`${returnOf('cp.list_master').length} files in the base environment`);

  // Too large for Lambda and for an item, so it goes through the bucket in each direction.
  const large = randomBytes(3 * 2 ** 20).toString('hex');
  writeFileSync(join(SCRATCH, 'large'), large);
  if (returnOf('cp.get_file_str', join(SCRATCH, 'large')) !== large)
    throw new Error('A 6 MB return came back changed.');
  console.log('a 6 MB return came back whole');

  process.on('exit', (status) => console.log(status === 0 ? '\nThe smoke test passed.' : '\nCleaning up failed.'));
  await end(0);
});
