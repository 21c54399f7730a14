import { Duration, Fn, RemovalPolicy, Stack } from 'aws-cdk-lib';
import { AttributeType, BillingMode, ProjectionType, Table, TableEncryption } from 'aws-cdk-lib/aws-dynamodb';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import { BlockPublicAccess, Bucket, BucketEncryption } from 'aws-cdk-lib/aws-s3';
import { CfnSecret, type CfnSecretProps } from 'aws-cdk-lib/aws-secretsmanager';
import { Construct } from 'constructs';
import { PREFIXES, type SecretName, TABLE } from '../manifest.ts';
import { except } from './nag.ts';

/** As far back as the table can be restored, so that a restored item still finds its value. */
const RECOVERY = Duration.days(35);

interface Secret {
  readonly arn: string;
  /** The ARN for policies, by name, since moto can deploy no policy that refers to a secret. */
  readonly pattern: string;
}

/**
 * What outlives the stack. No id or name here may ever change: CloudFormation would make a new, empty resource,
 * and a new master key locks out every minion.
 */
export class Storage extends Construct {
  readonly table: Table;
  readonly bucket: Bucket;
  readonly secrets: Record<SecretName, Secret>;

  constructor(scope: Construct, encryptionKey: IKey | undefined) {
    super(scope, 'Storage');

    this.table = new Table(this, 'Table', {
      partitionKey: { name: TABLE.partitionKey, type: AttributeType.STRING },
      sortKey: { name: TABLE.sortKey, type: AttributeType.STRING },
      timeToLiveAttribute: TABLE.timeToLive,
      billingMode: BillingMode.PAY_PER_REQUEST,
      pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
      deletionProtection: true,
      removalPolicy: RemovalPolicy.RETAIN,
      ...(encryptionKey && { encryption: TableEncryption.CUSTOMER_MANAGED, encryptionKey }),
    });
    this.table.addGlobalSecondaryIndex({
      indexName: TABLE.dueIndex.name,
      partitionKey: { name: TABLE.dueIndex.partitionKey, type: AttributeType.STRING },
      sortKey: { name: TABLE.dueIndex.sortKey, type: AttributeType.NUMBER },
      projectionType: ProjectionType.KEYS_ONLY,
    });

    const day = Duration.days(1);
    this.bucket = new Bucket(this, 'Bucket', {
      blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
      enforceSSL: true,
      versioned: true,
      lifecycleRules: [
        { prefix: PREFIXES.transfers, expiration: day, noncurrentVersionExpiration: day },
        { noncurrentVersionExpiration: RECOVERY, expiredObjectDeleteMarker: true },
      ],
      removalPolicy: RemovalPolicy.RETAIN,
      encryption: encryptionKey ? BucketEncryption.KMS : BucketEncryption.S3_MANAGED,
      ...(encryptionKey && { encryptionKey, bucketKeyEnabled: true }),
    });
    except(this.bucket, 'S1', 'Only the functions and URLs that they sign reach it, and the API logs those requests.');

    this.secrets = {
      root: this.#secret('RootSecret', {
        description: 'Saltern derives its keys from this. Changing it makes all stored data unreadable.',
        kmsKeyId: encryptionKey?.keyArn,
        generateSecretString: {
          secretStringTemplate: '{}',
          generateStringKey: 'secret',
          passwordLength: 64,
          excludePunctuation: true,
        },
      }),
      // These two have no value in the template, so that no update can ever write it back over theirs.
      masterKey: this.#secret('MasterKey', {
        description: "The Salt master's RSA key, which every minion pins.",
        kmsKeyId: encryptionKey?.keyArn,
      }),
      credentials: this.#secret('Credentials', {
        description: 'The credentials in pushed master configs.',
        kmsKeyId: encryptionKey?.keyArn,
      }),
    };
  }

  #secret(id: string, props: CfnSecretProps): Secret {
    const stack = Stack.of(this);
    // The stack's own id keeps the name apart from those that an earlier stack of this name has left behind.
    const name = `${stack.stackName}/${id}/${Fn.select(2, Fn.split('/', stack.stackId))}`;
    const secret = new CfnSecret(this, id, { name, ...props });
    secret.applyRemovalPolicy(RemovalPolicy.RETAIN);
    except(secret, 'SMG4', 'Minions pin the master key, stored data needs the root secret, and a push sets the rest.');
    return {
      arn: secret.ref,
      pattern: stack.formatArn({ service: 'secretsmanager', resource: `secret:${name}-??????` }),
    };
  }
}
