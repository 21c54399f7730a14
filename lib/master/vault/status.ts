import * as z from 'zod';
import type { Master } from '../master.ts';
import type { Check } from '../operator/action.ts';
import { check } from '../outbound/check.ts';
import { currentConfig } from '../releases/current.ts';
import { bodyOf } from './client.ts';
import { openVault, type Vault } from './connection.ts';
import { createPath } from './issue.ts';

const capabilities = z.object({ data: z.record(z.string(), z.array(z.string())) });
const self = z.object({ data: z.object({ num_uses: z.number(), type: z.string().optional() }) });

export async function checkVault(master: Master): Promise<Check[]> {
  const config = await currentConfig(master);
  const vault = openVault(master, config);
  if (!vault) return [];
  const { url, login } = vault.settings;
  const reached = await check('vault', async () => {
    const { answer } = await vault.asSaltern({ method: 'GET', path: 'auth/token/lookup-self' });
    const { num_uses, type } = bodyOf(answer, self, "describe Saltern's token, which needs the default policy").data;
    if (num_uses > 0 || type === 'batch')
      throw new Error("Saltern's token must be a service token with unlimited uses");
    return `${url} accepts Saltern's ${login.method} login`;
  });
  return reached.ok
    ? [reached, await check('vault rights', () => rights(vault, config.consul?.settings.vaultCreds))]
    : [reached];
}

async function rights(vault: Vault, consulCreds: string | undefined): Promise<string> {
  const needs = new Map([
    [createPath(vault.settings), 'update'],
    ['auth/token/revoke-accessor', 'update'],
  ]);
  if (consulCreds) needs.set(consulCreds, 'read');
  const json = { paths: [...needs.keys()] };
  const { answer } = await vault.asSaltern({ method: 'POST', path: 'sys/capabilities-self', json });
  const held = bodyOf(answer, capabilities, "list Saltern's rights").data;
  const lacking = [...needs].filter(([path, need]) => !held[path]?.some((right) => right === need || right === 'root'));
  if (lacking.length === 0) return "Saltern's token may issue and revoke tokens";
  throw new Error(`Saltern's token lacks ${lacking.map(([path, need]) => `${need} on ${path}`).join(', and ')}`);
}
