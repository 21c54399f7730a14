/** The default CDK app. It looks nothing up, so it synthesizes with no account and no network. */
import { App, Stack } from 'aws-cdk-lib';
import { Certificate } from 'aws-cdk-lib/aws-certificatemanager';
import { SecurityGroup, Subnet, Vpc } from 'aws-cdk-lib/aws-ec2';
import { Key } from 'aws-cdk-lib/aws-kms';
import { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import { HostedZone } from 'aws-cdk-lib/aws-route53';
import { Topic } from 'aws-cdk-lib/aws-sns';
import type { CustomDomain, Network, SalternProps } from './props.ts';
import { Saltern } from './saltern.ts';
import { readSettings, type Settings } from './settings.ts';

function propsOf(stack: Stack, settings: Settings): SalternProps {
  const { kmsKeyArn, alarmTopicArn, requestRate, signInRate, signInConcurrency, queueConcurrency } = settings;
  return {
    network: networkOf(stack, settings),
    domain: domainOf(stack, settings),
    encryptionKey: kmsKeyArn ? Key.fromKeyArn(stack, 'Key', kmsKeyArn) : undefined,
    alarmTopic: alarmTopicArn ? Topic.fromTopicArn(stack, 'AlarmTopic', alarmTopicArn) : undefined,
    pillarFunctions: settings.pillarFunctionArns?.map((functionArn, index) =>
      LambdaFunction.fromFunctionAttributes(stack, `Pillar${index}`, { functionArn, skipPermissions: true }),
    ),
    logRetention: settings.logRetentionDays,
    limits: { requestRate, signInRate, signInConcurrency, queueConcurrency },
  };
}

function networkOf(stack: Stack, { vpcId, subnetIds, securityGroupIds }: Settings): Network | undefined {
  if (!vpcId || !subnetIds) return undefined;
  return {
    vpc: Vpc.fromVpcAttributes(stack, 'Vpc', { vpcId, availabilityZones: stack.availabilityZones }),
    subnets: { subnets: subnetIds.map((id) => Subnet.fromSubnetId(stack, id, id)) },
    securityGroups: securityGroupIds?.map((id) => SecurityGroup.fromSecurityGroupId(stack, id, id)),
  };
}

function domainOf(stack: Stack, { domainName, certificateArn, hostedZoneId }: Settings): CustomDomain | undefined {
  if (!domainName || !certificateArn) return undefined;
  return {
    name: domainName,
    certificate: Certificate.fromCertificateArn(stack, 'Certificate', certificateArn),
    // The record's name is absolute, so the zone's own name is never used.
    hostedZone: hostedZoneId
      ? HostedZone.fromHostedZoneAttributes(stack, 'Zone', { hostedZoneId, zoneName: domainName })
      : undefined,
  };
}

const app = new App({ analyticsReporting: false });
const settings = readSettings(app.node.getAllContext());
if (Array.isArray(settings)) {
  console.error(settings.join('\n'));
  process.exit(2);
}
const stack = new Stack(app, settings.stackName, { description: 'Saltern: a Salt master with no server' });
new Saltern(stack, 'Master', propsOf(stack, settings));
