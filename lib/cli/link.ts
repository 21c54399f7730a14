/** What `relay` and `connector install` share. */
import { type Command, Option } from 'commander';
import { LinkRefused, LinkSetupError, MasterUnreachable } from '../link/errors.ts';
import { SourceError } from '../salt/source-error.ts';
import { NoMasterError, RefusedError, UsageError } from './errors.ts';
import { readText } from './estate/text.ts';

export interface LinkOptions {
  readonly endpoint?: string;
  readonly tokenFile: string;
}

export function withLinkOptions(command: Command): Command {
  return command
    .addOption(new Option('--endpoint <url>', "the master's API").env('SALTERN_ENDPOINT'))
    .requiredOption('--token-file <file>', 'holds what `saltern token create` printed');
}

export async function endpointOf({ endpoint }: LinkOptions): Promise<string> {
  if (!endpoint) throw new UsageError('no master was named', 'Pass --endpoint URL, or set SALTERN_ENDPOINT.');
  return (await import('../link/http.ts')).parseEndpoint(endpoint);
}

export async function readToken(file: string): Promise<string> {
  const token = (await readText(file)).trim();
  if (/^[!-~]{1,200}$/.test(token)) return token;
  throw new UsageError(
    token ? `${file} holds something other than one token` : `${file} is empty`,
    'Make one with: saltern token create NAME > FILE',
  );
}

/** Gives a link's errors their exit status. */
export function explained<Options>(action: (options: Options) => Promise<void>): (options: Options) => Promise<void> {
  return (options) =>
    action(options).catch((error: unknown) => {
      if (error instanceof LinkSetupError || error instanceof SourceError) throw new UsageError(error.message);
      if (error instanceof MasterUnreachable) throw new NoMasterError(error.message);
      if (error instanceof LinkRefused) throw new RefusedError(error.status, `the relay was refused: ${error.message}`);
      throw error;
    });
}
