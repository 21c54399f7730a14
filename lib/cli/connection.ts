/** Finds the master, and how to prove who is calling. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isLoopback, parseEndpoint } from '../link/http.ts';
import { messageOf, NoMasterError, UsageError } from './errors.ts';
import type { ConnectionOptions } from './options.ts';

type Headers = Record<string, string>;

export interface Connection {
  /** Without a trailing slash. */
  readonly endpoint: string;
  /** The state directory, if this is a local stack. */
  readonly state?: string;
  /** The headers of a POST, with the caller's credentials added. */
  authorize(url: URL, headers: Headers, body: Uint8Array): Promise<Headers>;
}

export function stateDirectory(options: ConnectionOptions): string {
  return options.state ?? (process.env.SALTERN_STATE || '.saltern');
}

export function localConnection(local: { endpoint: string; secret: string }, state?: string): Connection {
  return {
    endpoint: local.endpoint,
    state,
    authorize: async (_url, headers) => ({ ...headers, authorization: `Bearer ${local.secret}` }),
  };
}

function findLocal(state: string): Connection | undefined {
  const file = join(state, 'local.json');
  try {
    const { endpoint, secret } = JSON.parse(readFileSync(file, 'utf8'));
    if (typeof endpoint === 'string' && typeof secret === 'string') return localConnection({ endpoint, secret }, state);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    // The parser's message would quote the secret.
    if (!(error instanceof SyntaxError)) throw new NoMasterError(`cannot read ${file}: ${messageOf(error)}`);
  }
  throw new NoMasterError(`${file} is damaged`, 'Restart `saltern local`, which writes it anew.');
}

async function endpointOfStack(stack: string): Promise<string> {
  const { stackOutputs } = await import('../aws/stack-outputs.ts');
  const outputs = await stackOutputs(stack).catch((error) => {
    throw new NoMasterError(
      `cannot look up the stack ${stack}: ${messageOf(error)}`,
      'Check AWS_PROFILE and AWS_REGION, or pass --endpoint.',
    );
  });
  const endpoint = outputs.get('Endpoint');
  if (!endpoint) throw new NoMasterError(`the stack ${stack} has no output named Endpoint`, 'Pass --endpoint.');
  return endpoint;
}

function checkedEndpoint(text: string): string {
  try {
    return parseEndpoint(text);
  } catch (error) {
    throw new UsageError(messageOf(error), '`cdk deploy` prints it as Endpoint.');
  }
}

/** Any flag beats the environment, so that a forgotten variable never sends a job to the wrong fleet. */
export async function findMaster(options: ConnectionOptions): Promise<Connection> {
  const flagged = [options.endpoint, options.stack, options.state];
  if (flagged.includes('')) throw new UsageError('--endpoint, --stack and --state cannot be empty');
  const { SALTERN_ENDPOINT, SALTERN_STACK } = process.env;
  const named = flagged.some(Boolean) ? options : { endpoint: SALTERN_ENDPOINT, stack: SALTERN_STACK };
  const address = named.endpoint || (named.stack && (await endpointOfStack(named.stack)));
  const state = stateDirectory(options);
  if (!address) {
    const local = findLocal(state);
    if (local) return local;
    throw new NoMasterError(
      `no master: there is no local stack in ${state}`,
      'Start one with `saltern local --config DIR`, or name a master with --endpoint, --stack or --state.',
    );
  }
  const endpoint = checkedEndpoint(address);
  const url = new URL(endpoint);
  const local = isLoopback(url) ? findLocal(state) : undefined;
  if (local?.endpoint === endpoint) return local;
  const { awsSigner } = await import('./signature.ts');
  return { endpoint, authorize: await awsSigner(url) };
}
