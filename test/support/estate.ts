/** Estates for unit tests: read as `saltern push` reads them, and pushed to a master in this process. */
import { formatFinding } from '../../lib/cli/estate/findings.ts';
import { pushEstate } from '../../lib/cli/estate/push.ts';
import { withEstate } from '../../lib/cli/estate/read.ts';
import { releaseActions } from '../../lib/master/releases/actions.ts';
import { pack, unpackPlain } from '../../lib/salt/wire/msgpack.ts';
import { type Files, tempDir } from './processes.ts';

export const ROOTS = 'file_roots: {base: [salt]}\npillar_roots: {base: [pillar]}\n';

/** Its roots are `salt/` and `pillar/`, unless `master` names others. They go last, so line numbers stay. */
export function estateDir(files: Files = {}) {
  const { master = '' } = files;
  const withRoots = typeof master === 'string' && !/_roots/.test(master) ? `${master}\n${ROOTS}` : master;
  return tempDir({ 'salt/.keep': '', 'pillar/.keep': '', ...files, master: withRoots });
}

/** The findings as they are printed, and the release with its parts loaded. */
export function readEstate(estate: Files | string, map?: string[]) {
  return withEstate(typeof estate === 'string' ? estate : estateDir(estate), map, async ({ findings, draft }) => {
    const lines = (level) => findings.filter((finding) => finding.level === level).map(formatFinding);
    const release = draft?.release;
    const index = await release?.files();
    const served = {};
    for (const { name, files } of index?.environments ?? []) {
      served[name] = {};
      for (const { path } of files) served[name][path] = (await release.readFile(name, path)).toString();
    }
    const levels = { errors: lines('error'), warnings: lines('warning'), notes: lines('note') };
    return { ...levels, draft, config: release?.config, index, served };
  });
}

/** Calls the actions as the operator API does, through msgpack and the schema. */
export function clientOf(master, actions = releaseActions) {
  const call = (path, input) =>
    actions[path].run(master, actions[path].input.parse(unpackPlain(pack(input))), 'tester');
  return { call };
}

export function pushFiles(master, estate: Files | string) {
  return pushEstate(clientOf(master), typeof estate === 'string' ? estate : estateDir(estate));
}
