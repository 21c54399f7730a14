/** Marked secrets go through a real minion and every function. None may lie in the clear afterwards, or on the way. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { inflateRawSync, unzipSync } from 'node:zlib';
import { beforeAll, describe, expect, test } from 'vitest';
import { startJsonSource } from '../support/json-source.ts';
import { startMinion } from '../support/minion.ts';
import { tempDir } from '../support/processes.ts';
import { type Stack, startStack, waitFor } from '../support/stack.ts';
import { rolesTemplate } from '../support/template.ts';
import { hasSalt } from '../support/tools.ts';

const PLACES = ['pillar', 'source', 'credential', 'config', 'state', 'grain', 'argument', 'return', 'event', 'mine'];
const MARK = Object.fromEntries(PLACES.map((place) => [place, `marked-${place}-7c1f9e`]));
/** Ids are stored in the clear, so this is what the search has to find. */
const ID = 'marked-id-7c1f9e';

/** As text, in hex, and in base64 at each of the three places in a group where it can start. */
function spellings(secret: string) {
  const base64 = [0, 1, 2].map((skip) => Buffer.from(secret.slice(skip)).toString('base64').slice(0, -4));
  return [secret, Buffer.from(secret).toString('hex'), ...base64];
}

function holds(content: Buffer, secret: string) {
  const unpacked = [inflateRawSync, unzipSync].flatMap((inflate) => {
    try {
      return inflate(content);
    } catch {
      return [];
    }
  });
  return [content, ...unpacked].some((bytes) => spellings(secret).some((spelt) => bytes.includes(spelt)));
}

describe.skipIf(!hasSalt())('after a minion has handled marked secrets', () => {
  const tap = tempDir();
  let stack: Stack;
  let places: Record<string, Buffer[]>;
  const filesIn = (folder: string) =>
    readdirSync(join(stack.state, folder)).map((name) => readFileSync(join(stack.state, folder, name)));
  const whereIs = (secret: string) =>
    Object.keys(places).filter((place) => places[place].some((content) => holds(content, secret)));

  beforeAll(async () => {
    const source = await startJsonSource(JSON.stringify({ fetched: MARK.source }));
    stack = await startStack({
      tick: 5,
      env: { NODE_OPTIONS: `--import=${new URL('../support/tap-aws.js', import.meta.url)}`, SALTERN_TEST_TAP: tap },
      files: {
        master: {
          auto_accept: true,
          nodegroups: { marked: `G@token:${MARK.grain} or ${MARK.config}` },
          ext_pillar: [{ http_json: { url: `${source.url}/%s`, header_dict: { 'X-Key': MARK.credential } } }],
          reactor: [{ 'app/*': ['reactor/echo.sls', 'reactor/broken.sls'] }],
          saltern: { pillar_wait: '3s' },
        },
        'pillar/top.sls': "base: {'*': [app]}",
        'pillar/app.sls': `password: ${MARK.pillar}`,
        'salt/app.sls': `app:\n  test.succeed_with_changes:\n    - name: ${MARK.state} {{ pillar['password'] }}`,
        'reactor/echo.sls': `echo:\n  local.test.echo:\n    - tgt: '*'\n    - arg: [{{ data['data']['word'] }}]`,
        'reactor/broken.sls': "{{ raise(data['data']['word']) }}",
      },
    });
    const minion = startMinion(stack, {
      id: ID,
      config: { grains: { token: MARK.grain }, max_event_size: 2 ** 26 },
      files: { secret: MARK.return },
    });
    await minion.ready();
    const exec = async (...call: string[]) => JSON.stringify(await stack.json('exec', '-t', '90', ...call));
    const secretFile = join(minion.configDir, 'secret');

    expect(await exec('-N', 'marked', 'pillar.items', 'unmask=True')).toMatch(
      RegExp(`(?=.*${MARK.pillar})(?=.*${MARK.source})`),
    );
    expect(source.requests[0].headers['x-key']).toBe(MARK.credential);
    expect(await exec(ID, 'state.apply', 'app')).toContain(`${MARK.state} ${MARK.pillar}`);
    expect(await exec('-G', `token:${MARK.grain}`, 'test.echo', MARK.argument)).toContain(MARK.argument);
    // Too large for the table, and for a Lambda's request or reply.
    const large = `cat ${secretFile}; head -c 4000000 /dev/urandom | base64`;
    expect((await exec(ID, 'cmd.shell', large)).includes(MARK.return)).toBe(true);
    await exec(ID, 'mine.send', 'kept', 'mine_function=test.echo', `text=${MARK.mine}`);
    expect(await exec(ID, 'mine.get', '*', 'kept')).toContain(MARK.mine);
    await exec(ID, 'event.send', 'app/deployed', `word=${MARK.event}`);

    // Errors are where secrets usually get out.
    await waitFor(() => stack.log().includes('work failed'));
    Object.assign(source, { status: 503 });
    expect(await exec(ID, 'pillar.items')).toContain('sent none');
    Object.assign(source, { status: 200 });
    await stack.push({ 'pillar/app.sls': `{{ raise('${MARK.pillar} ' ~ grains['token']) }}` });
    expect(await exec(ID, 'pillar.items')).toContain('_errors');
    await minion.stop();
    await stack.ok('key', '-y', '-d', ID);
    await waitFor(() => stack.log().includes('minion retired'));
    await Promise.all([stack.stop(), source.stop()]);

    const sentTo = (store: string) => readFileSync(join(tap, store));
    places = {
      table: [sentTo('table'), ...filesIn('table')],
      queues: [sentTo('queues')],
      bucket: [sentTo('bucket'), ...filesIn('bucket')],
      logs: [stack.log(), stack.child.stdout, stack.child.stderr].map((text) => Buffer.from(text)),
      template: [Buffer.from(JSON.stringify(await rolesTemplate()))],
    };
  }, 400_000);

  test.each(PLACES)('the one in the %s is in no table, queue, bucket, log or template', (place) => {
    expect(whereIs(MARK[place])).toEqual([]);
  });

  test("nor are the master's own secrets", () => {
    const read = (name: string) => readFileSync(join(stack.state, name), 'utf8');
    const { secret, relayToken } = JSON.parse(read('local.json'));
    // The root secret, and each line of the private key past those that spell the public one.
    const kept = read('secrets.json').replace(/PRIVATE KEY-----(\\+n[\w+/]{64}){7}/, '');
    const parts = kept.split(/\\+n/).flatMap((line) => line.match(/[\w+/-]{40,}/g) ?? []);
    expect(parts.length).toBeGreaterThan(10);
    expect([secret, relayToken.split('.').at(-1), ...parts].flatMap(whereIs)).toEqual([]);
  });

  test('the search finds what is there: an id, and a credential in Secrets Manager', () => {
    expect(whereIs(ID)).toEqual(['table', 'queues', 'bucket', 'logs']);
    expect(holds(readFileSync(join(stack.state, 'secrets.json')), MARK.credential)).toBe(true);
    expect(Math.max(...places.bucket.slice(1).map(({ length }) => length))).toBeGreaterThan(4_000_000);
    for (const before of ['', 'a', 'ab']) {
      expect(holds(Buffer.from(Buffer.from(`${before}${MARK.pillar}z`).toString('base64')), MARK.pillar)).toBe(true);
    }
  });
});
