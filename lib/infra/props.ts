import type { ICertificate } from 'aws-cdk-lib/aws-certificatemanager';
import type { ISecurityGroup, IVpc, SubnetSelection } from 'aws-cdk-lib/aws-ec2';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { IHostedZone } from 'aws-cdk-lib/aws-route53';
import type { ITopic } from 'aws-cdk-lib/aws-sns';

export interface SalternProps {
  /** Where the functions that call Vault, Consul and HTTP pillars run. By default they are in no VPC. */
  readonly network?: Network;
  /** The HTTP API's name. Links keep working through a rebuild of the API only if they use one. */
  readonly domain?: CustomDomain;
  /** Encrypts the table, the bucket, the queues and the secrets. By default AWS's own keys do. */
  readonly encryptionKey?: IKey;
  readonly limits?: Limits;
  /** One month by default. */
  readonly logRetention?: RetentionDays;
  /** Hears when an alarm starts and ends. */
  readonly alarmTopic?: ITopic;
  /** The functions that `lambda` ext_pillars may call. */
  readonly pillarFunctions?: readonly IFunction[];
}

export interface Network {
  readonly vpc: IVpc;
  /** They need a way out to AWS's public APIs. By default, the VPC's private subnets. */
  readonly subnets?: SubnetSelection;
  /** By default, one new group that allows all outbound traffic. */
  readonly securityGroups?: readonly ISecurityGroup[];
}

export interface CustomDomain {
  readonly name: string;
  /** In the stack's region. */
  readonly certificate: ICertificate;
  /** Gets an alias record. Without it, point the name at the output `DomainTarget` yourself. */
  readonly hostedZone?: IHostedZone;
}

export interface Limits {
  /** Requests a second on each route of either API; 1,000 by default. */
  readonly requestRate?: number;
  /** Sign-ins a second, so that a storm of them cannot starve returns; 200 by default. */
  readonly signInRate?: number;
  /** Concurrency reserved for sign-ins, and their cap. None by default, as a new account has none to reserve. */
  readonly signInConcurrency?: number;
  /** Batches that each queue works on at once, 2 to 1,000; 4 by default. */
  readonly queueConcurrency?: number;
}
