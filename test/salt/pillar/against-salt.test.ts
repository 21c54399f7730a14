import { describe, expect, it } from 'vitest';
import { repr } from '../../../lib/salt/python/text.ts';
import { tempDir } from '../../support/processes.ts';
import { askSalt } from '../../support/salt-python.ts';
import { compile } from './compile.ts';
import { BROKEN_TREES, GRAINS, TREES } from './trees.ts';

const ORACLE = `
import logging, pathlib, salt.config, salt.pillar, salt.utils.secret
logging.disable(logging.CRITICAL)
def answer(root, grains, tree):
    roots = {}
    for name, text in tree["files"].items():
        path = pathlib.Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        env = name.split("/")[0]
        roots[env] = [f"{root}/{env}".replace("__env__", "any")]
    if "__env__" in roots:
        pathlib.Path(root, "__env__").rename(f"{root}/any")
    opts = salt.config.apply_master_config(
        {"root_dir": root, "id": "master", "pillar_roots": roots, "file_roots": {}, **tree.get("config", {})}
    )
    request = tree.get("request", {})
    pillar = salt.pillar.Pillar(
        opts, grains, grains["id"], request.get("saltenv"),
        pillarenv=request.get("pillarenv"), pillar_override=request.get("override"),
    )
    if "ext" in tree:
        pillar.opts["ext_pillar"] = [{"fixed": []}]
        pillar.ext_pillars = {"fixed": lambda minion_id, so_far: tree["ext"]}
    return salt.utils.secret.expose(pillar.compile_pillar())
`;

const ALL = Object.entries({ ...TREES, ...BROKEN_TREES });
const root = tempDir();
const answers = askSalt(
  ORACLE,
  ALL.map(([, { error, ...tree }], n) => [`${root}/${n}`, GRAINS, tree]),
);
const saltGives = (name) => answers[ALL.findIndex(([candidate]) => candidate === name)];
const lines = (pillar) => [...pillar].map(([key, value]) => `${repr(key)}: ${repr(value)}`);

describe("against Salt's own Pillar class", () => {
  it.each(Object.entries(TREES))('gives the same pillar, in the same order, for %s', async (name, tree) => {
    expect(lines(await compile(tree))).toEqual(lines(saltGives(name)));
  });

  it.each(Object.entries(BROKEN_TREES))('refuses %s, as Salt does', async (name, tree) => {
    expect(saltGives(name).has('_errors')).toBe(true);
    await expect(compile(tree)).rejects.toThrow(tree.error);
  });
});
