import { defaultProvider } from '@aws-sdk/credential-provider-node';
import { Sha256 } from '@smithy/core/checksum';
import { loadConfig, NODE_REGION_CONFIG_FILE_OPTIONS, NODE_REGION_CONFIG_OPTIONS } from '@smithy/core/config';
import { SignatureV4 } from '@smithy/signature-v4';
import type { Connection } from './connection.ts';
import { messageOf, NoMasterError, UsageError } from './errors.ts';

/** API Gateway's own host names hold the region; a custom domain does not. */
async function regionOf({ hostname }: URL): Promise<string> {
  const named = /\.execute-api\.([a-z0-9-]+)\./.exec(hostname)?.[1];
  const setting = { ...NODE_REGION_CONFIG_OPTIONS, default: process.env.AWS_DEFAULT_REGION ?? '' };
  const region = named ?? (await loadConfig(setting, NODE_REGION_CONFIG_FILE_OPTIONS)());
  if (region) return region;
  throw new UsageError(
    `cannot tell the AWS region of ${hostname}`,
    'Set AWS_REGION, or pass --state for a local stack.',
  );
}

/** Signs requests with SigV4 and the usual credential chain. */
export async function awsSigner(endpoint: URL): Promise<Connection['authorize']> {
  const region = await regionOf(endpoint);
  const chain = defaultProvider({ parentClientConfig: { region } });
  const credentials = () =>
    chain().catch((error) => {
      throw new NoMasterError(`no AWS credentials: ${messageOf(error)}`, 'Set AWS_PROFILE, or run `aws sso login`.');
    });
  const signer = new SignatureV4({ service: 'execute-api', region, credentials, sha256: Sha256 });
  return async ({ protocol, hostname, host, pathname: path }, headers, body) =>
    (await signer.sign({ method: 'POST', protocol, hostname, path, headers: { ...headers, host }, body })).headers;
}
