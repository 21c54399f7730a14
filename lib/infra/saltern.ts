import { CfnOutput, Fn, Stack } from 'aws-cdk-lib';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import { Connections, SecurityGroup } from 'aws-cdk-lib/aws-ec2';
import type * as lambda from 'aws-cdk-lib/aws-lambda';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import { ENVIRONMENT, type FunctionName, QUEUES, SECRETS, SPECS } from '../manifest.ts';
import type { Resources } from './access.ts';
import { Apis } from './apis.ts';
import { MasterFunction, TICK } from './function.ts';
import { Monitoring } from './monitoring.ts';
import { OperatorPolicies } from './policies.ts';
import type { Network, SalternProps } from './props.ts';
import { Queues } from './queues.ts';
import { Storage } from './storage.ts';

/** A Salt master with no server. A stack holds one, since its outputs, metrics and alarms go by the stack's name. */
export class Saltern extends Construct {
  /** For `saltern --endpoint`, relays and connectors. */
  readonly endpoint: string;
  readonly table: ITable;
  readonly bucket: IBucket;
  readonly functions: Record<FunctionName, lambda.Function>;
  readonly policies: OperatorPolicies;
  readonly monitoring: Monitoring;
  /** With `network`: what to let into Vault and Consul, as in `vault.connections.allowFrom(saltern.connections, port)`. */
  readonly connections: Connections;

  constructor(scope: Construct, id: string, props: SalternProps = {}) {
    super(scope, id);
    const { domain, encryptionKey, pillarFunctions, alarmTopic, logRetention = RetentionDays.ONE_MONTH } = props;
    const { requestRate = 1000, signInRate = 200, signInConcurrency, queueConcurrency = 4 } = props.limits ?? {};
    const network = props.network && this.#withSecurityGroup(props.network);

    const storage = new Storage(this, encryptionKey);
    const queues = new Queues(this, encryptionKey);
    const apis = new Apis(this, { domain, requestRate, logRetention });
    const resources = { storage, queues, apis, encryptionKey, pillarFunctions };
    const shared = { ...resources, environment: environmentOf(resources), logRetention, queueConcurrency };

    const functions = SPECS.map(([name, { access }]) => {
      const { handler } = new MasterFunction(this, name, {
        ...shared,
        // Only these call anything outside AWS.
        ...(access.readSecrets.includes('credentials') && { network }),
        ...(name === 'auth' && { rate: signInRate, concurrency: signInConcurrency }),
      });
      return [name, handler];
    });

    this.endpoint = apis.endpoint;
    this.table = storage.table;
    this.bucket = storage.bucket;
    this.functions = Object.fromEntries(functions);
    this.connections = new Connections({ securityGroups: network?.securityGroups?.slice() });
    this.policies = new OperatorPolicies(this, apis);
    this.monitoring = new Monitoring(this, { ...resources, functions: this.functions, alarmTopic });
    this.#addOutputs(apis);
  }

  #withSecurityGroup(network: Network): Network {
    if (network.securityGroups?.length) return network;
    return { ...network, securityGroups: [new SecurityGroup(this, 'SecurityGroup', { vpc: network.vpc })] };
  }

  #addOutputs(apis: Apis): void {
    const callers = SPECS.filter(([, { access }]) => access.readSecrets.includes('credentials'));
    const outputs = {
      Endpoint: this.endpoint,
      NextCommand: `npx saltern push YOUR_CONFIG_DIR --endpoint ${this.endpoint}`,
      ReadPolicy: this.policies.read.managedPolicyArn,
      RunPolicy: this.policies.run.managedPolicyArn,
      KeysPolicy: this.policies.keys.managedPolicyArn,
      AdminPolicy: this.policies.admin.managedPolicyArn,
      VaultRoles: Fn.join(
        ',',
        callers.map(([name]) => this.functions[name].role?.roleArn ?? ''),
      ),
      ...(apis.domain && { DomainTarget: apis.domain.regionalDomainName }),
    };
    // By these exact names, wherever the construct sits: `saltern --stack` looks for Endpoint.
    for (const [key, value] of Object.entries(outputs)) new CfnOutput(this, key, { key, value });
  }
}

function environmentOf({ storage, queues, apis }: Resources): Record<string, string> {
  return {
    [ENVIRONMENT.table]: storage.table.tableName,
    [ENVIRONMENT.bucket]: storage.bucket.bucketName,
    [ENVIRONMENT.endpoint]: apis.endpoint,
    [ENVIRONMENT.doorbell]: apis.doorbellUrl,
    [ENVIRONMENT.tick]: String(TICK.toSeconds()),
    [ENVIRONMENT.stack]: Stack.of(storage).stackName,
    ...Object.fromEntries(QUEUES.map((name) => [ENVIRONMENT.queues[name], queues.byName[name].queueUrl])),
    ...Object.fromEntries(SECRETS.map((name) => [ENVIRONMENT.secrets[name], storage.secrets[name].arn])),
  };
}
