import { GetSecretValueCommand, PutSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import * as z from 'zod';
import type { SecretName } from '../manifest.ts';
import { announcer, CLIENT_OPTIONS, isAwsError } from './client.ts';
import type { Secrets } from './ports.ts';

const call = announcer('secretsmanager');
const secretSchema = z.record(z.string(), z.string());

export class ManagedSecrets implements Secrets {
  readonly #client = new SecretsManagerClient(CLIENT_OPTIONS);
  readonly #idOf: (name: SecretName) => string;

  constructor(idOf: (name: SecretName) => string) {
    this.#idOf = idOf;
  }

  async read(name: SecretName): Promise<Record<string, string>> {
    const input = call('GetSecretValue', { SecretId: this.#idOf(name) });
    const { SecretString = '' } = await this.#client.send(new GetSecretValueCommand(input)).catch((error: unknown) => {
      // The stack creates two secrets without a value, so that no update of it can ever write over one.
      if (isAwsError(error, 'ResourceNotFoundException')) return { SecretString: '{}' };
      throw error;
    });
    try {
      return secretSchema.parse(JSON.parse(SecretString));
    } catch {
      // The parser's own message would quote the secret.
      throw new Error(`the secret ${input.SecretId} is not a JSON object of strings`);
    }
  }

  async write(name: SecretName, value: Record<string, string>): Promise<void> {
    const input = call('PutSecretValue', { SecretId: this.#idOf(name), SecretString: JSON.stringify(value) });
    await this.#client.send(new PutSecretValueCommand(input));
  }
}
