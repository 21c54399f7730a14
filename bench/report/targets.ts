/** The targets, and whether the results meet them. Limits on store calls are tests: see test/master/call-counts.test.ts. */
import type { Results } from '../parts/index.ts';
import { storeCalls } from '../rig/usage.ts';
import { figure, ratio, table } from './format.ts';
import { perMinion } from './tables.ts';

/** The master's signature, the signature of the publish key, and the minion's token. */
const RSA_OPERATIONS_PER_SIGN_IN = 3;

export function targets({ requests, minion, fleet, deletion, 'cold-start': { functions } }: Results): string {
  const { salt, stack, handlers, rsaMs } = requests;
  const growth = (of: Parameters<typeof perMinion>[1]): number =>
    perMinion(fleet.large, of) / perMinion(fleet.small, of);
  const sizes = `${figure(fleet.large.minions)} against ${figure(fleet.small.minions)} minions`;
  const timeShare = ({ saltern, salt }: typeof minion.ping): number => saltern.medianMs / salt.medianMs;
  const unit = (name: string) => (value: number) => `${figure(Math.round(value))} ${name}`;

  const rows: [what: string, most: number, measured: number, format?: (value: number) => string][] = [
    [
      "Sign-in: handlers' CPU against three RSA operations",
      2,
      handlers.signIn.cpuMs / (RSA_OPERATIONS_PER_SIGN_IN * rsaMs),
    ],
    ["Sign-in: whole stack's CPU against salt-master's", 2 / 3, stack.signIn.cpuMs / salt.signIn.cpuMs],
    ["Pillar: handlers' CPU against salt-master's", 1 / 20, handlers.pillar.cpuMs / salt.pillar.cpuMs],
    ["Pillar: whole stack's CPU against salt-master's", 1 / 10, stack.pillar.cpuMs / salt.pillar.cpuMs],
    ["File request: whole stack's CPU against salt-master's", 1, stack.file.cpuMs / salt.file.cpuMs],
    ['`test.ping`: time of `saltern exec` against `salt`', 1 / 2, timeShare(minion.ping)],
    ['Highstate: time of `saltern exec` against `salt`', 1, timeShare(minion.highstate)],
    ['Cold start: the slowest bundle', 150, Math.max(...functions.map((each) => each.overBareMs)), unit('ms')],
    ['Cold start: the most memory', 100, Math.max(...functions.map((each) => each.memoryMb)), unit('MB')],
    ['Deleting keys, with connectors', 0, deletion.signIns.connectors, unit('sign-ins')],
    [`Time a minion, ${sizes}`, 1.3, growth(({ seconds }) => seconds)],
    [`Store calls a minion, ${sizes}`, 1.3, growth(({ usage }) => storeCalls(usage))],
    [`Memory with ${figure(fleet.large.minions)} minions`, 2000, fleet.large.memoryMb, unit('MB')],
  ];
  return table(
    ['Target', 'At most', 'Measured', ''],
    ...rows.map(([what, most, measured, format = ratio]) => [
      what,
      format(most),
      format(measured),
      measured <= most ? 'met' : '**missed**',
    ]),
  );
}
