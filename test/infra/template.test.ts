import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { readSettings } from '../../lib/infra/settings.ts';
import { FUNCTIONS, SPECS } from '../../lib/manifest.ts';
import { run, tempDir } from '../support/processes.ts';
import { allows, flatten, functionOf, resourcesOf } from '../support/roles.ts';
import { defaultAssembly, readTemplate, synthesize, TEMPLATE } from '../support/template.ts';
import { hasProgram, program } from '../support/tools.ts';

const ACCOUNT = 'eu-west-1:111122223333';
const EVERY_SETTING = {
  vpcId: 'vpc-0123abcd',
  subnetIds: 'subnet-0000000a, subnet-0000000b',
  securityGroupIds: ['sg-0000000c'],
  domainName: 'salt.example.com',
  certificateArn: `arn:aws:acm:${ACCOUNT}:certificate/1234`,
  hostedZoneId: 'Z0123456789',
  kmsKeyArn: `arn:aws:kms:${ACCOUNT}:key/1234abcd-12ab-34cd-56ef-1234567890ab`,
  alarmTopicArn: `arn:aws:sns:${ACCOUNT}:on-call`,
  pillarFunctionArns: `arn:aws:lambda:${ACCOUNT}:function:inventory`,
  logRetentionDays: '90',
  requestRate: '2000',
  signInRate: 50,
  signInConcurrency: 20,
  queueConcurrency: 30,
};

const assemblies = { plain: '', full: tempDir() };
let plain: object;
let full: object;

beforeAll(async () => {
  const [assembly, result] = await Promise.all([defaultAssembly(), synthesize(assemblies.full, EVERY_SETTING)]);
  expect(result).toMatchObject({ status: 0 });
  assemblies.plain = assembly;
  [plain, full] = [assembly, assemblies.full].map(readTemplate);
});

describe('what outlives the stack', () => {
  const retained = (template) =>
    ['DynamoDB::Table', 'S3::Bucket', 'SecretsManager::Secret'].flatMap((type) => resourcesOf(template, type));

  // If this fails, do not update it: the next deployment would replace the resource and lock out every minion.
  test('keeps its logical ids, whatever the settings', () => {
    for (const template of [plain, full]) {
      expect(retained(template).map(({ id }) => id)).toEqual([
        'MasterStorageTable853B61BB',
        'MasterStorageBucketEF4D5177',
        'MasterStorageRootSecret770CB67E',
        'MasterStorageMasterKey23A09E90',
        'MasterStorageCredentials66EEA4D7',
      ]);
      for (const each of retained(template))
        expect(each).toMatchObject({ DeletionPolicy: 'Retain', UpdateReplacePolicy: 'Retain' });
    }
  });

  // CloudFormation makes a new value or a new secret whenever one of these properties changes.
  test('keeps what its secrets were first given', () => {
    const values = resourcesOf(plain, 'SecretsManager::Secret').map(
      (each) => each.GenerateSecretString ?? each.SecretString,
    );
    const root = {
      ExcludePunctuation: true,
      GenerateStringKey: 'secret',
      PasswordLength: 64,
      SecretStringTemplate: '{}',
    };
    expect(values).toEqual([root, undefined, undefined]);
    const stackId = JSON.stringify({ 'Fn::Select': [2, { 'Fn::Split': ['/', { Ref: 'AWS::StackId' }] }] });
    expect(resourcesOf(plain, 'SecretsManager::Secret').map(({ Name }) => flatten(Name))).toEqual(
      ['RootSecret', 'MasterKey', 'Credentials'].map((id) => `Saltern/${id}/${stackId}`),
    );
  });

  test('can be taken back in time', () => {
    expect(retained(plain).slice(0, 2)).toMatchObject([
      { PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }, DeletionProtectionEnabled: true },
      { VersioningConfiguration: { Status: 'Enabled' } },
    ]);
  });
});

describe('the default stack', () => {
  test("fits a new account's quotas, and rents nothing by the hour", () => {
    for (const each of resourcesOf(plain, 'Lambda::Function')) {
      expect(each).toMatchObject({ Runtime: 'nodejs24.x', Architectures: ['arm64'] });
      expect(each.ReservedConcurrentExecutions).toBeUndefined();
      expect(each.MemorySize).toBeLessThanOrEqual(3008);
    }
    expect(resourcesOf(plain, 'Lambda::Function')).toHaveLength(SPECS.length);
    expect(resourcesOf(plain, 'DynamoDB::Table')[0].BillingMode).toBe('PAY_PER_REQUEST');
    const services = new Set(Object.values(plain.Resources).map(({ Type }) => Type.split('::')[1]));
    expect([...services].sort().join(' ')).toBe(
      'ApiGatewayV2 CloudWatch DynamoDB Events IAM Lambda Logs S3 SQS SecretsManager',
    );
  });

  test('guards every operator route with IAM, and lets each route call its function', () => {
    const routes = resourcesOf(plain, 'ApiGatewayV2::Route');
    const guarded = routes.filter((route) => route.AuthorizationType === 'AWS_IAM').map((route) => route.RouteKey);
    expect(guarded).toEqual(FUNCTIONS.operator.routes.map(({ path }) => `POST ${path}`));
    const open = routes.map((route) => route.RouteKey).filter((key) => !guarded.includes(key));
    expect(open.sort()).toEqual([
      '$connect',
      '$default',
      '$disconnect',
      'GET /v1/health',
      'POST /v1/auth',
      'POST /v1/link/{action}',
      'POST /v1/minion',
    ]);
    const permitted = resourcesOf(plain, 'Lambda::Permission').map(({ SourceArn }) => flatten(SourceArn));
    for (const { RouteKey } of routes)
      expect(permitted.filter((arn) => arn.endsWith(RouteKey.split(' ').at(-1)))).toHaveLength(1);
  });

  test('lets a task prompt itself for as long as it needs, and parks a message that keeps failing', () => {
    for (const name of ['reactor', 'retries']) {
      const consumer = functionOf(plain, name);
      const source = resourcesOf(plain, 'Lambda::EventSourceMapping').find(
        (each) => each.FunctionName.Ref === consumer.id,
      );
      const queue = plain.Resources[source.EventSourceArn['Fn::GetAtt'][0]].Properties;
      expect(consumer.RecursiveLoop).toBe('Allow');
      expect(source.FunctionResponseTypes).toEqual(['ReportBatchItemFailures']);
      expect(queue.VisibilityTimeout).toBeGreaterThanOrEqual(6 * consumer.Timeout);
      expect(queue.RedrivePolicy.maxReceiveCount).toBe(5);
    }
    const scheduled = resourcesOf(plain, 'Events::Rule').map((rule) => [
      rule.ScheduleExpression,
      flatten(rule.Targets[0].Arn),
    ]);
    expect(scheduled).toEqual(
      ['reaper', 'rotation', 'sweep'].map((name) => ['rate(1 minute)', `<${functionOf(plain, name).id}>`]),
    );
  });

  test('prints the endpoint and the next command', () => {
    expect(flatten(plain.Outputs.NextCommand.Value)).toContain(`--endpoint ${flatten(plain.Outputs.Endpoint.Value)}`);
    expect(full.Outputs.Endpoint.Value).toBe('https://salt.example.com');
  });

  test('has a runbook heading for each alarm, and no other', () => {
    const runbook = readFileSync(new URL('../../docs/runbook.md', import.meta.url), 'utf8');
    const headings = [...runbook.matchAll(/^### (.+)/gm)].map(([, name]) => `Saltern-${name}`);
    expect(resourcesOf(plain, 'CloudWatch::Alarm').map(({ AlarmName }) => AlarmName)).toEqual(headings);
  });
});

describe('who may do what', () => {
  const whoMay = (template, service: string, operation: string, target?: string) =>
    SPECS.map(([name]) => name).filter((name) => allows(template, { function: name, service, operation, target }));

  test.each([
    ['secretsmanager', 'PutSecretValue', 'root', []],
    ['secretsmanager', 'PutSecretValue', 'masterKey', ['operator']],
    ['secretsmanager', 'GetSecretValue', 'masterKey', ['auth', 'minion', 'link', 'operator']],
    ['secretsmanager', 'GetSecretValue', 'credentials', ['minion', 'operator', 'retries']],
    ['s3', 'PutObject', 'releases/x', ['operator']],
    ['s3', 'PutObject', 'elsewhere', []],
    ['dynamodb', 'Scan', undefined, []],
    ['dynamodb', 'Query', 'another-index', []],
    ['lambda', 'Invoke', EVERY_SETTING.pillarFunctionArns, []],
  ])('%s %s %s: %j', (service, operation, target, names) => {
    expect(whoMay(plain, service, operation, target)).toEqual(names);
  });

  test('a pillar function is open to those that render pillar', () => {
    expect(whoMay(full, 'lambda', 'Invoke', EVERY_SETTING.pillarFunctionArns)).toEqual([
      'minion',
      'operator',
      'retries',
    ]);
  });

  test.each([
    ['ReadPolicy', ['read']],
    ['RunPolicy', ['read', 'run']],
    ['KeysPolicy', ['keys', 'read']],
    ['AdminPolicy', ['export', 'keys', 'push', 'read', 'run']],
  ])('%s opens %j', (output, scopes) => {
    const [invoke] = plain.Resources[plain.Outputs[output].Value.Ref].Properties.PolicyDocument.Statement;
    const paths = [invoke.Resource].flat().map((arn) => flatten(arn).split('>/')[1]);
    expect(paths.sort()).toEqual(scopes.map((scope) => `$default/POST/v1/operator/${scope}/*`));
  });
});

describe('settings', () => {
  test('put only the functions that call out into the VPC', () => {
    const inside = SPECS.map(([name]) => name).filter((name) => functionOf(full, name).VpcConfig);
    expect(inside).toEqual(['minion', 'operator', 'retries']);
    expect(functionOf(full, 'minion').VpcConfig).toEqual({
      SubnetIds: ['subnet-0000000a', 'subnet-0000000b'],
      SecurityGroupIds: ['sg-0000000c'],
    });
  });

  test('encrypt every store with the key', () => {
    for (const type of ['DynamoDB::Table', 'S3::Bucket', 'SQS::Queue', 'SecretsManager::Secret', 'IAM::Policy']) {
      for (const each of resourcesOf(full, type)) expect(JSON.stringify(each)).toContain(EVERY_SETTING.kmsKeyArn);
    }
  });

  test('reach the throttles, logs, alarms and domain', () => {
    const [stage] = resourcesOf(full, 'ApiGatewayV2::Stage');
    expect(stage).toMatchObject({
      DefaultRouteSettings: { ThrottlingRateLimit: 2000 },
      RouteSettings: { 'POST /v1/auth': { ThrottlingRateLimit: 50 } },
    });
    expect(stage.DependsOn).toContain(
      resourcesOf(full, 'ApiGatewayV2::Route').find((each) => each.RouteKey === 'POST /v1/auth').id,
    );
    expect(functionOf(full, 'auth').ReservedConcurrentExecutions).toBe(20);
    expect(resourcesOf(full, 'Lambda::EventSourceMapping')[0].ScalingConfig.MaximumConcurrency).toBe(30);
    for (const log of resourcesOf(full, 'Logs::LogGroup')) expect(log.RetentionInDays).toBe(90);
    for (const alarm of resourcesOf(full, 'CloudWatch::Alarm'))
      expect(alarm.AlarmActions).toEqual([EVERY_SETTING.alarmTopicArn]);
    expect(resourcesOf(full, 'Route53::RecordSet')).toMatchObject([
      { Name: 'salt.example.com.', HostedZoneId: 'Z0123456789' },
    ]);
  });

  test('are refused by name when wrong, all at once', () => {
    const context = {
      'saltern:vpcid': 'x',
      'saltern:domainName': 'a.example',
      'saltern:logRetentionDays': 2,
      kmsKeyArn: 'x',
    };
    expect(readSettings(context)).toEqual([
      'kmsKeyArn: write it as saltern:kmsKeyArn',
      'saltern:domainName: needs saltern:certificateArn',
      expect.stringContaining('saltern:logRetentionDays: must be one of 1, 3, 5'),
      expect.stringContaining('saltern:vpcid: no such setting'),
    ]);
  });

  test('are all in the manual', () => {
    const manual = readFileSync(new URL('../../docs/deploying.md', import.meta.url), 'utf8');
    for (const key of Object.keys(EVERY_SETTING)) expect(manual).toContain(`\`saltern:${key}\``);
  });
});

test.skipIf(!hasProgram('cfn-lint'))('cfn-lint passes both templates', async () => {
  const templates = Object.values(assemblies).map((assembly) => join(assembly, TEMPLATE));
  // W3005: CDK adds a DependsOn that a reference already implies.
  const { status, stdout } = await run(program('cfn-lint'), ['--ignore-checks', 'W3005', '--template', ...templates]);
  expect({ status, stdout }).toEqual({ status: 0, stdout: '' });
});
