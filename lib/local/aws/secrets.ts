/** The two calls of Secrets Manager that the functions make, on one private file. */
import { randomBytes, randomUUID } from 'node:crypto';
import * as z from 'zod';
import { SECRETS } from '../../manifest.ts';
import { readJson, replaceFile } from '../files.ts';
import { awsError, jsonReply, type Reply } from '../http.ts';

const MAX_SECRET_BYTES = 65_536;

const version = z.object({ VersionId: z.string(), SecretString: z.string() });
/** The current version comes last. */
const stored = z.record(z.enum(SECRETS), z.array(version));
const call = z.object({
  SecretId: z.enum(SECRETS),
  SecretString: z.string().default(''),
  ClientRequestToken: z.string().optional(),
  VersionId: z.string().optional(),
});

const KEPT_VERSIONS = 100;

export type LocalSecrets = (operation: string, body: Buffer) => Promise<Reply>;

export async function openSecrets(file: string): Promise<LocalSecrets> {
  const root = { VersionId: randomUUID(), SecretString: JSON.stringify({ secret: randomBytes(32).toString('hex') }) };
  let secrets = stored.parse((await readJson(file)) ?? { root: [root], masterKey: [], credentials: [] });
  await replaceFile(file, JSON.stringify(secrets));

  async function serve(operation: string, body: Buffer): Promise<Reply> {
    const input = call.safeParse(JSON.parse(body.toString())).data;
    const missing = awsError(400, 'ResourceNotFoundException', "Secrets Manager can't find the specified secret.");
    if (!input) return missing;
    const { SecretId: Name, SecretString } = input;
    const versions = secrets[Name];

    if (operation === 'GetSecretValue') {
      const found = versions.findLast(({ VersionId }) => VersionId === (input.VersionId ?? VersionId));
      return found ? jsonReply(200, { Name, ...found }) : missing;
    }
    if (operation !== 'PutSecretValue') {
      return awsError(400, 'UnknownOperationException', `The local stack has no ${operation}`);
    }
    if (Buffer.byteLength(SecretString) > MAX_SECRET_BYTES) {
      return awsError(400, 'ValidationException', `A secret holds at most ${MAX_SECRET_BYTES} bytes`);
    }
    const VersionId = input.ClientRequestToken ?? randomUUID();
    const earlier = versions.find((each) => each.VersionId === VersionId);
    if (earlier && earlier.SecretString !== SecretString) {
      return awsError(400, 'ResourceExistsException', 'A version with this token exists and has another value');
    }
    if (!earlier) {
      const next = { ...secrets, [Name]: [...versions, { VersionId, SecretString }].slice(-KEPT_VERSIONS) };
      await replaceFile(file, JSON.stringify(next));
      secrets = next;
    }
    return jsonReply(200, { Name, VersionId });
  }

  // One at a time, so that two writers of one version cannot both win.
  let last: Promise<unknown> = Promise.resolve();
  return (operation, body) => {
    const reply = last.then(() => serve(operation, body));
    last = reply.catch(() => {});
    return reply;
  };
}
