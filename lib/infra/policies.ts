import { Stack } from 'aws-cdk-lib';
import { ManagedPolicy, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { OPERATOR_SCOPES, type OperatorScope } from '../manifest.ts';
import type { Apis } from './apis.ts';
import { except } from './nag.ts';

/** Managed policies for the people and pipelines that use the `saltern` command. */
export class OperatorPolicies extends Construct {
  readonly read: ManagedPolicy;
  readonly run: ManagedPolicy;
  readonly keys: ManagedPolicy;
  readonly admin: ManagedPolicy;

  constructor(scope: Construct, apis: Apis) {
    super(scope, 'Policies');
    const policy = (id: string, description: string, scopes: readonly OperatorScope[]): ManagedPolicy =>
      new ManagedPolicy(this, id, {
        description,
        statements: [
          new PolicyStatement({
            actions: ['execute-api:Invoke'],
            resources: scopes.map((each) => apis.operatorArn(each)),
          }),
          // For `saltern --stack NAME`.
          new PolicyStatement({ actions: ['cloudformation:DescribeStacks'], resources: [Stack.of(this).stackId] }),
        ],
      });

    this.read = policy('Read', 'Saltern: see minions, keys, jobs and events', ['read']);
    this.run = policy('Run', 'Saltern: run jobs, which is root on every minion', ['read', 'run']);
    this.keys = policy('Keys', 'Saltern: accept and remove keys, and manage tokens', ['read', 'keys']);
    this.admin = policy('Admin', 'Saltern: everything, including push and exporting the master key', OPERATOR_SCOPES);
    except(this, 'IAM5', "Each wildcard is the actions of one scope of this master's API.");
  }
}
