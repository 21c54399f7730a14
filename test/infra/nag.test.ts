import { expect, test } from 'vitest';
import { builtPackage } from '../support/build.ts';
import { run, tempDir } from '../support/processes.ts';

const APP = `
import { App, Stack, Validations, aws_ec2 as ec2, aws_kms as kms, aws_s3 as s3 } from 'aws-cdk-lib';
import { AwsSolutionsChecks } from 'cdk-nag';
import { Saltern } from './dist/construct/index.js';

const app = new App();
Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
new Saltern(new Stack(app, 'Plain'), 'Salt');

const stack = new Stack(app, 'Private');
const attributes = { vpcId: 'vpc-0123abcd', availabilityZones: ['a'], privateSubnetIds: ['subnet-0123abcd'] };
const vpc = ec2.Vpc.fromVpcAttributes(stack, 'Vpc', attributes);
new Saltern(stack, 'Salt', { network: { vpc }, encryptionKey: new kms.Key(stack, 'Key', { enableKeyRotation: true }) });

new s3.Bucket(stack, 'Control', { enforceSSL: true });
`;

test("cdk-nag finds nothing in a user's app but the bucket that was put there to be found", async () => {
  const outdir = tempDir();
  const options = { cwd: await builtPackage(), env: { CDK_OUTDIR: outdir } };
  const { stderr } = await run(process.execPath, ['--input-type=module', '--eval', APP], options);
  expect(stderr).toContain('ValidationFailed');
  const findings = [...stderr.matchAll(/^ +(\w+\/\S+) aws-cdk-lib\./gm)].map(([, path]) => path);
  expect(findings).toEqual(['Private/Control/Resource']);
});
