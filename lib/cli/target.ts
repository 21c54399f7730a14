import { type Command, Option } from 'commander';
import type { TargetType } from '../salt/targeting/target.ts';

/** Salt's flags, by the name that commander gives each option. */
const FLAGS = {
  list: ['-L, --list', 'list', 'ids, parted by commas'],
  pcre: ['-E, --pcre', 'pcre', 'a regular expression on ids'],
  grain: ['-G, --grain', 'grain', 'a glob on a grain: os:Debian'],
  grainPcre: ['-P, --grain-pcre', 'grain_pcre', 'a regular expression on a grain'],
  pillar: ['-I, --pillar', 'pillar', 'a glob on pillar: role:web'],
  pillarPcre: ['-J, --pillar-pcre', 'pillar_pcre', 'a regular expression on pillar'],
  ipcidr: ['-S, --ipcidr', 'ipcidr', 'an address or a subnet'],
  compound: ['-C, --compound', 'compound', "a compound target: 'web* and G@os:Debian'"],
  nodegroup: ['-N, --nodegroup', 'nodegroup', 'a nodegroup of the config'],
} as const satisfies Record<string, readonly [flags: string, type: TargetType, meaning: string]>;

type Flag = keyof typeof FLAGS;

export type TargetOptions = { readonly [name in Flag]?: boolean } & { readonly delimiter?: string };

export interface Target {
  readonly expression: string | string[];
  readonly type: TargetType;
  readonly delimiter?: string;
}

export function withTarget(command: Command): Command {
  const group = 'The target is a glob on ids, or with:';
  for (const [name, [flags, , meaning]] of Object.entries(FLAGS)) {
    const others = Object.keys(FLAGS).filter((other) => other !== name);
    command.addOption(new Option(flags, meaning).conflicts(others).helpGroup(group));
  }
  return command.addOption(
    new Option('--delimiter <text>', 'parts grain and pillar keys in place of :').helpGroup(group),
  );
}

export function targetOf(text: string, options: TargetOptions): Target {
  const flag = (Object.keys(FLAGS) as Flag[]).find((name) => options[name]);
  const type = flag ? FLAGS[flag][1] : 'glob';
  // As in Salt, spaces part a list that has no commas.
  const ids = text.split(text.includes(',') ? ',' : /\s+/).map((id) => id.trim());
  return { expression: type === 'list' ? ids.filter(Boolean) : text, type, delimiter: options.delimiter };
}
