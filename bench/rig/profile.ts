/** Sums a CPU profile up by who owns the code. */
import { existsSync, readFileSync } from 'node:fs';
import type { Profiler, Runtime } from 'node:inspector';
import { SourceMap, type SourceMapping } from 'node:module';
import { fileURLToPath } from 'node:url';
import { add, type Counts, total } from './usage.ts';

/** The first that matches a function's source file. Node's other code counts towards whatever called it. */
const OWNERS: [RegExp, string][] = [
  [/wire\/rsa\.ts|node:internal\/crypto\/sig/, 'RSA'],
  [/wire\/seal\.ts|keyring\.ts/, 'AES and HMAC'],
  [/@aws-sdk|@smithy|@aws-crypto|@aws\/|lib\/aws\//, 'AWS SDK'],
  [/lib\/salt\/(jinja|yaml|python|render|pillar)|node_modules\/yaml/, 'pillar rendering'],
  [/lib\/link\//, 'relay'],
  [
    /lib\/local\/|dynalite|fauxqs|level|fastify|subleveldown|light-my-request|node_modules\/(async|big\.js|lazy)/,
    'emulators',
  ],
  [/bench\/rig\/|\/rig\/|child_process/, 'the measurement'],
  [/lib\/|functions\/|@middy|zod|powertools/, 'the rest of the handlers'],
];
const UNOWNED = "Node's HTTP and sockets";

const maps = new Map<string, SourceMap | undefined>();

function sourceOf({ url, lineNumber, columnNumber }: Runtime.CallFrame): string {
  if (!url.startsWith('file:')) return url;
  if (!maps.has(url)) {
    const path = `${fileURLToPath(url)}.map`;
    maps.set(url, existsSync(path) ? new SourceMap(JSON.parse(readFileSync(path, 'utf8'))) : undefined);
  }
  return (maps.get(url)?.findEntry(lineNumber, columnNumber) as SourceMapping | undefined)?.originalSource ?? url;
}

/** Each owner's share of the main thread's busy time, the largest first. */
export function sharesOf({ nodes }: Profiler.Profile): Counts {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const hits: Counts = {};
  function visit({ callFrame, hitCount = 0, children = [] }: Profiler.ProfileNode, caller: string): void {
    if (callFrame.functionName === '(idle)') return;
    const source = sourceOf(callFrame);
    const known = OWNERS.find(([pattern]) => pattern.test(source))?.[1];
    const owner = callFrame.functionName === '(garbage collector)' ? 'garbage collection' : (known ?? caller);
    add(hits, owner, hitCount);
    for (const id of children) visit(byId.get(id) as Profiler.ProfileNode, owner);
  }
  visit(nodes[0] as Profiler.ProfileNode, UNOWNED);
  const ranked = Object.entries(hits).sort((a, b) => b[1] - a[1]);
  return Object.fromEntries(ranked.map(([owner, count]) => [owner, count / total(hits)]));
}
