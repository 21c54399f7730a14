import { randomUUID } from 'node:crypto';
import { splitKeywords } from '../../salt/arguments.ts';
import { parseArguments } from '../../salt/command-line.ts';
import { type Dict, isDict, listOf } from '../../salt/value.ts';
import { pack, unpack } from '../../salt/wire/msgpack.ts';
import { parseYaml } from '../../salt/yaml/index.ts';
import { connect, type Output } from '../client.ts';
import { EXIT, messageOf, UsageError } from '../errors.ts';
import type { MasterOptions } from '../options.ts';
import { show } from '../output.ts';
import { print, warn } from '../terminal.ts';
import { callText, someOf } from '../words.ts';

const HINT = "Give name=value pairs, or one YAML or JSON mapping, such as '{version: 3}'.";

function parseData(words: string[]): Dict {
  const { positional, keywords } = splitKeywords(parseArguments(words));
  const mappings = positional.map((item) => {
    let mapping = item;
    try {
      if (typeof item === 'string') mapping = parseYaml(item, 'data');
    } catch (error) {
      throw new UsageError(messageOf(error), HINT);
    }
    if (!isDict(mapping)) throw new UsageError("an event's data is a mapping", HINT);
    return mapping;
  });
  return new Map([...mappings, keywords].flatMap((mapping) => [...mapping]));
}

async function showRehearsal(tag: string, plan: Output<'run/rehearse'>, options: MasterOptions): Promise<void> {
  const calls = plan.calls.map((call) => ({ ...call, arg: listOf(unpack(call.arg)) }));
  await show(options, { ...plan, calls }, () => {
    if (plan.files.length === 0) print(`No reactor matches ${tag}.`);
    else if (calls.length + plan.faults.length === 0) print(`${plan.files.join(', ')} would render to no calls.`);
    for (const { file, name, client, fun, arg, minions } of calls) {
      print(`${file}: ${name}\n    ${callText(`${client}.${fun}`, arg)}`);
      if (minions) print(`    on ${someOf(minions) || 'no minion'}`);
    }
    for (const fault of plan.faults) warn(fault);
  });
  if (plan.faults.length > 0) process.exitCode = EXIT.failed;
}

export async function sendEvent(
  tag: string,
  words: string[],
  options: MasterOptions & { dryRun?: boolean },
): Promise<void> {
  const data = parseData(words);
  const client = await connect(options);
  const event = { tag, data: pack(data) };
  if (options.dryRun)
    return showRehearsal(tag, await client.call('run/rehearse', event, { repeatable: true }), options);
  await client.call('run/event', { ...event, once: randomUUID() }, { repeatable: true });
  await show(options, { tag, data }, () => print(`Sent ${tag}.`));
}
