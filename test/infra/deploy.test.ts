/**
 * moto takes the template through CloudFormation and creates about half of its kinds of resource. It skips both
 * APIs, the secrets and the alarms while reporting success, so this shows no more than what it reads back.
 */
import { join } from 'node:path';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { Lambda } from '@aws-sdk/client-lambda';
import { expect, test } from 'vitest';
import { SPECS } from '../../lib/manifest.ts';
import { ROOT } from '../../scripts/tool-paths.js';
import { Child, freePort, run, showOnFailure, succeeded, tempDir } from '../support/processes.ts';
import { defaultAssembly } from '../support/template.ts';
import { hasProgram, program } from '../support/tools.ts';

test.skipIf(!hasProgram('moto_server'))(
  'cdk bootstrap and cdk deploy succeed against moto',
  { timeout: 300_000 },
  async () => {
    const port = await freePort();
    const moto = new Child(program('moto_server'), ['--host', '127.0.0.1', '--port', `${port}`], {
      env: { AWS_PROFILE: undefined },
    });
    showOnFailure('moto', () => moto.stderr);
    const [assembly] = await Promise.all([defaultAssembly(), moto.printed(/Running on/)]);

    // With an address in place of this name, moto misreads the template's URL.
    const endpoint = `http://localhost:${port}`;
    const env = {
      AWS_ENDPOINT_URL: endpoint,
      AWS_ENDPOINT_URL_S3: endpoint,
      CDK_S3_FORCE_PATH_STYLE: 'true',
      CDK_HOME: tempDir(),
      AWS_MAX_ATTEMPTS: '1',
    };
    const cdk = (...args: string[]) =>
      succeeded(
        run(join(ROOT, 'node_modules/.bin/cdk'), [...args, '--no-notices'], {
          env: { ...env, CDK_DISABLE_VERSION_CHECK: '1' },
          cwd: tempDir(),
        }),
      );
    await cdk('bootstrap', 'aws://123456789012/us-east-1');
    await cdk('deploy', '--app', assembly, '--require-approval', 'never');

    const lambda = new Lambda({ endpoint });
    const { Functions } = await lambda.listFunctions();
    expect(Functions.map(({ Description }) => Description).sort()).toEqual(
      SPECS.map(([, spec]) => spec.description).sort(),
    );
    expect((await lambda.listEventSourceMappings()).EventSourceMappings).toHaveLength(2);
    const TableName = Functions[0].Environment.Variables.SALTERN_TABLE;
    const { Table } = await new DynamoDB({ endpoint }).describeTable({ TableName });
    expect(Table.GlobalSecondaryIndexes).toMatchObject([
      { IndexName: 'due', Projection: { ProjectionType: 'KEYS_ONLY' } },
    ]);
  },
);
