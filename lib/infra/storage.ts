import { Duration, RemovalPolicy } from 'aws-cdk-lib';
import { AttributeType, BillingMode, ProjectionType, Table, TableEncryption } from 'aws-cdk-lib/aws-dynamodb';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import { BlockPublicAccess, Bucket, BucketEncryption } from 'aws-cdk-lib/aws-s3';
import { CfnSecret } from 'aws-cdk-lib/aws-secretsmanager';
import { Construct } from 'constructs';
import { PREFIXES, type SecretName, TABLE } from '../manifest.ts';
import { except } from './nag.ts';

/** As far back as the table can be restored, so that a restored item still finds its value. */
const RECOVERY = Duration.days(35);

/**
 * What outlives the stack. No id here may ever change: CloudFormation would make a new, empty resource,
 * and a new master key locks out every minion.
 */
export class Storage extends Construct {
  readonly table: Table;
  readonly bucket: Bucket;
  /** Their ARNs. */
  readonly secrets: Record<SecretName, string>;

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

    const secret = (id: string, description: string, value: object): string => {
      const resource = new CfnSecret(this, id, { description, kmsKeyId: encryptionKey?.keyArn, ...value });
      resource.applyRemovalPolicy(RemovalPolicy.RETAIN);
      except(
        resource,
        'SMG4',
        'Minions pin the master key, stored data needs the root secret, and a push sets the rest.',
      );
      return resource.ref;
    };
    this.secrets = {
      root: secret('RootSecret', 'Saltern derives its keys from this. Changing it makes all stored data unreadable.', {
        generateSecretString: {
          secretStringTemplate: '{}',
          generateStringKey: 'secret',
          passwordLength: 64,
          excludePunctuation: true,
        },
      }),
      masterKey: secret('MasterKey', "The Salt master's RSA key, which every minion pins.", { secretString: '{}' }),
      credentials: secret('Credentials', 'The credentials in pushed master configs.', { secretString: '{}' }),
    };
  }
}
