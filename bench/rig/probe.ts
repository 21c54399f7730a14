/** Preloaded into a process under measurement. It answers one question a connection, on a Unix socket. */
import { channel } from 'node:diagnostics_channel';
import type { IncomingMessage } from 'node:http';
import { Session } from 'node:inspector/promises';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import type { AwsCall } from '../../lib/aws/client.ts';
import { add, Meter } from './usage.ts';

const meter = new Meter();
const counted = new WeakMap<Socket, number>();
const inspector = new Session();

// Exported, since Node drops a channel that nothing refers to.
export const channels = {
  aws: channel('saltern:aws'),
  invoke: channel('saltern:invoke'),
  reply: channel('http.server.response.finish'),
};
channels.aws.subscribe((call) => meter.count(call as AwsCall));
channels.invoke.subscribe((invocation) => add(meter.usage.invocations, (invocation as { name: string }).name));
channels.reply.subscribe((message) => {
  const { request, socket } = message as { request: IncomingMessage; socket: Socket };
  if (!request.url?.startsWith('/v1/')) return;
  meter.usage.replyBytes += socket.bytesWritten - (counted.get(socket) ?? 0);
  counted.set(socket, socket.bytesWritten);
});

const ANSWERS = {
  usage: async () => meter.take(),
  async startProfile() {
    inspector.connect();
    await inspector.post('Profiler.enable');
    await inspector.post('Profiler.start');
    return null;
  },
  async endProfile() {
    const { profile } = await inspector.post('Profiler.stop');
    inspector.disconnect();
    return profile;
  },
};

export type Answers = typeof ANSWERS;

createServer((socket) =>
  socket.once('data', async (name) => socket.end(JSON.stringify(await ANSWERS[String(name) as keyof Answers]()))),
)
  .listen(join(process.env.SALTERN_BENCH_PROBES ?? '', String(process.pid)))
  .unref();
