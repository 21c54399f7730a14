/** The default app's settings: CDK context keys that start with `saltern:`. */
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import * as z from 'zod';

const PREFIX = 'saltern:';

/** On the command line every value is text; in cdk.json it may be a number or a list. */
const whole = (least: number, most = 1_000_000) => z.coerce.number().int().min(least).max(most).optional();
const list = (item: z.ZodString) =>
  z
    .preprocess(
      (value) => (typeof value === 'string' ? value.split(/[\s,]+/).filter(Boolean) : value),
      z.array(item).nonempty(),
    )
    .optional();
const id = (kind: string) => z.string().regex(RegExp(`^${kind}-[0-9a-f]+$`), `must look like ${kind}-0123abcd`);
const arn = (service: string, resource = '') =>
  z
    .string()
    .regex(
      RegExp(`^arn:[\\w-]+:${service}:[\\w-]+:\\d{12}:${resource}.`),
      `must look like arn:aws:${service}:REGION:ACCOUNT:${resource}...`,
    );

const RETENTIONS = Object.values(RetentionDays).filter((days) => typeof days === 'number');

const schema = z.strictObject({
  stackName: z.string().default('Saltern'),
  vpcId: id('vpc').optional(),
  subnetIds: list(id('subnet')),
  securityGroupIds: list(id('sg')),
  domainName: z.hostname().optional(),
  certificateArn: arn('acm', 'certificate/').optional(),
  hostedZoneId: z.string().optional(),
  kmsKeyArn: arn('kms', 'key/').optional(),
  alarmTopicArn: arn('sns').optional(),
  pillarFunctionArns: list(arn('lambda', 'function:')),
  logRetentionDays: z.coerce
    .number()
    .refine((days) => RETENTIONS.includes(days), `must be one of ${RETENTIONS.join(', ')}`)
    .optional(),
  requestRate: whole(1),
  signInRate: whole(1),
  signInConcurrency: whole(1),
  queueConcurrency: whole(2, 1000),
});
export type Settings = z.output<typeof schema>;

const NEEDS: Partial<Record<keyof Settings, keyof Settings>> = {
  vpcId: 'subnetIds',
  subnetIds: 'vpcId',
  securityGroupIds: 'vpcId',
  domainName: 'certificateArn',
  certificateArn: 'domainName',
  hostedZoneId: 'domainName',
};

/** The settings, or every problem with them. */
export function readSettings(context: Record<string, unknown>): Settings | string[] {
  const given: Record<string, unknown> = {};
  const problems: string[] = [];
  for (const [key, value] of Object.entries(context)) {
    if (key.startsWith(PREFIX)) given[key.slice(PREFIX.length)] = value;
    else if (Object.hasOwn(schema.shape, key)) problems.push(`${key}: write it as ${PREFIX}${key}`);
  }
  for (const [key, needed] of Object.entries(NEEDS)) {
    if (key in given && !(needed in given)) problems.push(`${PREFIX}${key}: needs ${PREFIX}${needed}`);
  }
  const { data, error } = schema.safeParse(given);
  for (const issue of error?.issues ?? []) {
    if (issue.code !== 'unrecognized_keys') problems.push(`${PREFIX}${issue.path.join('.')}: ${issue.message}`);
    else problems.push(...issue.keys.map((key) => `${PREFIX}${key}: no such setting; docs/deploying.md lists them`));
  }
  return data && problems.length === 0 ? data : problems;
}
