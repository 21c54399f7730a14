import { fileURLToPath } from 'node:url';
import { Duration, RemovalPolicy } from 'aws-cdk-lib';
import { Rule, Schedule } from 'aws-cdk-lib/aws-events';
import { LambdaFunction } from 'aws-cdk-lib/aws-events-targets';
import { ManagedPolicy, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import { SqsEventSource } from 'aws-cdk-lib/aws-lambda-event-sources';
import { LogGroup, type RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import { FUNCTIONS, type FunctionName, type FunctionSpec, QUEUE } from '../manifest.ts';
import { type Resources, statementsFor } from './access.ts';
import { except } from './nag.ts';
import type { Network } from './props.ts';

export const TICK = Duration.minutes(1);

export interface MasterFunctionProps extends Resources {
  readonly environment: Record<string, string>;
  readonly logRetention: RetentionDays;
  readonly queueConcurrency: number;
  readonly network?: Network;
  readonly concurrency?: number;
  readonly rate?: number;
}

/** One function of the manifest, with its own role and log, and whatever calls it. */
export class MasterFunction extends Construct {
  readonly handler: lambda.Function;

  constructor(scope: Construct, name: FunctionName, props: MasterFunctionProps) {
    super(scope, name);
    const spec: FunctionSpec = FUNCTIONS[name];
    const { network, apis } = props;

    const logGroup = new LogGroup(this, 'Log', { retention: props.logRetention, removalPolicy: RemovalPolicy.RETAIN });
    const role = new Role(this, 'Role', { assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
    logGroup.grantWrite(role);
    for (const statement of statementsFor(spec.access, props)) role.addToPolicy(statement);
    except(
      role,
      'IAM5',
      'Object keys and connection ids are made at run time. Each wildcard is one folder or one API.',
    );
    if (network) {
      role.addManagedPolicy(ManagedPolicy.fromAwsManagedPolicyName('service-role/AWSLambdaVPCAccessExecutionRole'));
      except(role, 'IAM4', 'Lambda needs this policy to join a VPC.');
    }

    this.handler = new lambda.Function(this, 'Function', {
      description: spec.description,
      runtime: lambda.Runtime.NODEJS_24_X,
      architecture: lambda.Architecture.ARM_64,
      // The package ships its bundles beside this construct, so a user's app needs neither esbuild nor Docker.
      code: lambda.Code.fromAsset(fileURLToPath(new URL(`../functions/${name}`, import.meta.url))),
      handler: 'index.handler',
      timeout: Duration.seconds(spec.timeoutSeconds),
      memorySize: spec.memoryMb,
      environment: props.environment,
      role,
      logGroup,
      reservedConcurrentExecutions: props.concurrency,
      vpc: network?.vpc,
      vpcSubnets: network?.subnets,
      securityGroups: network?.securityGroups?.slice(),
      // A task prompts its own next step, and Lambda would drop the 17th as a loop. The table bounds the attempts.
      ...(spec.queue && { recursiveLoop: lambda.RecursiveLoop.ALLOW }),
      // The next tick is a better retry than a stale one.
      ...(spec.scheduled && { retryAttempts: 0, maxEventAge: TICK }),
    });
    except(this.handler, 'L1', 'The bundles are tested on Node 24.');

    if (spec.routes) apis.addRoutes(this.handler, spec.routes, props.rate);
    if (spec.doorbell) apis.addDoorbell(this.handler);
    if (spec.scheduled) {
      new Rule(this, 'Schedule', { schedule: Schedule.rate(TICK), targets: [new LambdaFunction(this.handler)] });
    }
    if (spec.queue) {
      this.handler.addEventSource(
        new SqsEventSource(props.queues.byName[spec.queue], {
          batchSize: QUEUE.batchSize,
          maxConcurrency: props.queueConcurrency,
          reportBatchItemFailures: true,
        }),
      );
    }
  }
}
