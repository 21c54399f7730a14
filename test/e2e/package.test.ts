/** What users get: a checkout's commands, the bundles in cdk.out, and the installed package. */
import { cpSync, existsSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { SPECS } from '../../lib/manifest.ts';
import { ROOT, TOOLS } from '../../scripts/tool-paths.js';
import { startMinion } from '../support/minion.ts';
import { Child, run, succeeded, tempDir, textOf, writeFiles } from '../support/processes.ts';
import { functionOf, resourcesOf } from '../support/roles.ts';
import { type StackOptions, startStack, waitFor } from '../support/stack.ts';
import { readTemplate } from '../support/template.ts';
import { hasProgram, hasSalt, program } from '../support/tools.ts';

const timeout = 400_000;
const USER_APP = `
import { App, Stack } from 'aws-cdk-lib';
import { Saltern, type SalternProps } from 'saltern';

const props: SalternProps = { limits: { signInRate: 50 } };
const salt = new Saltern(new Stack(new App(), 'Saltern'), 'Mine', props);
salt.policies.admin.managedPolicyArn satisfies string;
// @ts-expect-error The types are there, and not just any.
salt.functions.nothing;
`;

/** A repository of the working tree, so that nothing here touches the real checkout's dist/. */
const checkout = tempDir();
const sh = (cwd: string, command: string, ...args: string[]) =>
  succeeded(run(command, args, { cwd, env: { CDK_DISABLE_VERSION_CHECK: '1', npm_config_prefer_offline: 'true' } }));

beforeAll(async () => {
  const files = await sh(ROOT, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  for (const file of files.split('\0').filter((name) => name && existsSync(join(ROOT, name)))) {
    cpSync(join(ROOT, file), join(checkout, file), { verbatimSymlinks: true });
  }
  await sh(checkout, 'git', 'init');
  await sh(checkout, 'git', 'add', '.');
  const nobody = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
  await sh(checkout, 'git', ...nobody, 'commit', '-m', 'The working tree');
  symlinkSync(join(ROOT, 'node_modules'), join(checkout, 'node_modules'));
  mkdirSync(join(checkout, '.tools'));
  symlinkSync(join(TOOLS, 'salt-3008'), join(checkout, '.tools/salt-3008'));
});

async function servesAMinion(options: StackOptions) {
  const files = { master: { auto_accept: true }, 'salt/note': 'from the master' };
  const stack = await startStack({ files, ...options });
  const minion = await startMinion(stack, { id: 'one' }).ready();
  expect(await stack.json('exec', '-t', '60', 'one', 'cp.get_file_str', 'salt://note')).toEqual({
    one: 'from the master',
  });
  await minion.stop();
  return stack;
}

describe.skipIf(!hasSalt())('a checkout', { timeout }, () => {
  test('npm start applies the example, whose reactor works, and the smoke test passes against it', async () => {
    const demo = new Child('npm', ['start'], { cwd: checkout, env: { SALTERN_ENDPOINT: 'http://127.0.0.1:9' } });
    await demo.printed(/keep running until Ctrl-C/, timeout);
    expect(demo.stdout).toMatch(/web-1:\n +True/);
    expect(demo.stdout).toMatch(/Succeeded: 3 \(changed=3\)/);
    const written = join(checkout, '.saltern/minion/srv/example');
    expect(textOf(join(written, 'motd'))).toContain('Welcome to web-1 in Maldon.');

    rmSync(join(written, 'app.conf'));
    await sh(checkout, 'npx', 'saltern', 'events', 'send', 'example/deploy');
    await waitFor(() => textOf(join(written, 'app.conf')).includes('upstream db-2.example.com'));

    const [, endpoint] = await demo.printed(/^ready endpoint=(\S+)/m);
    expect(await sh(checkout, 'npm', 'run', 'smoke', '--', endpoint)).toContain('The smoke test passed.');
    const keys = await sh(checkout, process.execPath, 'bin/saltern.js', 'key', '-L', '--out', 'json');
    expect(JSON.parse(keys)).toMatchObject({ minions: ['web-1'], minions_pre: [] });

    demo.signal('SIGINT');
    await demo.done;
    await expect(fetch(endpoint)).rejects.toThrow();
  });

  test.skipIf(!hasProgram('node24'))('the bundles that cdk synth stages serve a minion on Node 24', async () => {
    await sh(checkout, 'npx', 'cdk', 'synth', '--quiet');
    const template = readTemplate(join(checkout, 'cdk.out'));
    for (const [name] of SPECS) {
      // Outside the checkout, where no node_modules can make up for what a bundle lacks.
      const alone = tempDir();
      cpSync(join(checkout, 'cdk.out', `asset.${functionOf(template, name).Code.S3Key.replace('.zip', '')}`), alone, {
        recursive: true,
      });
      rmSync(join(checkout, 'dist/functions', name), { recursive: true });
      symlinkSync(alone, join(checkout, 'dist/functions', name));
    }
    const stack = await servesAMinion({ package: checkout, node: program('node24') });
    await stack.ok('status');
    await stack.kill();
  });
});

describe.skipIf(!hasSalt())('the package', { timeout }, () => {
  test('from npm pack, it serves a minion, carries the connector, and fits a typed CDK app', async () => {
    const project = tempDir({ 'package.json': { type: 'module' }, 'app.ts': USER_APP });
    const tarball = (await sh(checkout, 'npm', 'pack', '--silent', '--pack-destination', project)).trim();
    await sh(project, 'npm', 'install', `./${tarball}`);
    const stack = await servesAMinion({ package: join(project, 'node_modules/saltern') });
    const link = ['--endpoint', stack.endpoint, '--token-file', await stack.tokenFile('hosts')];
    await stack.ok('connector', 'install', ...link, '--config-dir', join(project, 'salt'));
    expect(await stack.ok('relay', ...link, '--systemd-unit')).toContain('[Service]');
    await stack.kill();

    for (const peer of ['aws-cdk-lib', 'constructs'])
      symlinkSync(join(ROOT, 'node_modules', peer), join(project, 'node_modules', peer));
    writeFiles(project, {
      'tsconfig.json': { compilerOptions: { module: 'nodenext', strict: true, skipLibCheck: true } },
    });
    await sh(project, join(ROOT, 'node_modules/.bin/tsc'));
    await succeeded(run(process.execPath, ['app.js'], { cwd: project, env: { CDK_OUTDIR: 'out', PATH: '' } }));
    expect(resourcesOf(readTemplate(join(project, 'out')), 'Lambda::Function')).toHaveLength(SPECS.length);
  });

  test('from a git URL, it builds itself and serves a minion', async () => {
    const project = tempDir({ 'package.json': {} });
    await sh(project, 'npm', 'install', `git+file://${checkout}`);
    expect(await sh(project, 'node_modules/.bin/saltern', '--version')).toMatch(/^\d+\./);
    await servesAMinion({ package: join(project, 'node_modules/saltern') });
  });
});
