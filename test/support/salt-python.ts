import { execFileSync } from 'node:child_process';
import { pack, unpack } from '../../lib/salt/wire/msgpack.ts';
import { saltBin } from './tools.ts';

const DRIVER = `
import sys, msgpack
cases = msgpack.unpackb(sys.stdin.buffer.read(), strict_map_key=False)
sys.stdout.buffer.write(msgpack.packb([answer(*case) for case in cases], default=str))
`;

/** Runs each case through the function `answer` that `source` defines, under the installed Salt's Python. */
export function askSalt(source, cases) {
  return unpack(execFileSync(saltBin('python'), ['-c', source + DRIVER], { input: pack(cases), maxBuffer: 2 ** 28 }));
}
