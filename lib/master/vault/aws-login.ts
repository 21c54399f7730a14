/** Vault's AWS IAM login: Saltern signs a question to STS without sending it, and Vault asks it. */
import { defaultProvider } from '@aws-sdk/credential-provider-node';
import { Sha256 } from '@smithy/core/checksum';
import { SignatureV4 } from '@smithy/signature-v4';
import type { VaultLogin } from './config.ts';

const BODY = 'Action=GetCallerIdentity&Version=2011-06-15';

export async function awsLogin({
  role,
  serverId,
  stsRegion,
}: VaultLogin & { method: 'aws' }): Promise<Record<string, string>> {
  // Vault's default is the global endpoint, whose signatures name us-east-1.
  const region = stsRegion ?? 'us-east-1';
  const hostname = `sts${stsRegion ? `.${region}` : ''}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`;
  // Vault passes on only the headers that it knows, and the checksum's is not among them in every release.
  const signer = new SignatureV4({
    service: 'sts',
    region,
    credentials: defaultProvider(),
    sha256: Sha256,
    applyChecksum: false,
  });
  const { headers } = await signer.sign({
    method: 'POST',
    protocol: 'https:',
    hostname,
    path: '/',
    headers: {
      host: hostname,
      'content-type': 'application/x-www-form-urlencoded; charset=utf-8',
      ...(serverId && { 'x-vault-aws-iam-server-id': serverId }),
    },
    body: BODY,
  });
  const base64 = (text: string): string => Buffer.from(text).toString('base64');
  return {
    role,
    iam_http_request_method: 'POST',
    iam_request_url: base64(`https://${hostname}/`),
    iam_request_body: base64(BODY),
    iam_request_headers: base64(JSON.stringify(headers)),
  };
}
