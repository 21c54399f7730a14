/** Preloaded into a local stack: appends all that is sent to its table, queues and bucket to a file for each. */
import { subscribe } from 'node:diagnostics_channel';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';

function storeOf({ headers, url }) {
  const target = headers['x-amz-target'] ?? '';
  if (target.startsWith('DynamoDB')) return 'table';
  if (target.startsWith('AmazonSQS')) return 'queues';
  return url.startsWith('/saltern/') ? 'bucket' : undefined;
}

subscribe('http.server.request.start', ({ request }) => {
  const store = storeOf(request);
  if (!store) return;
  const chunks = [Buffer.from(`\n${request.url}\n`)];
  const push = request.push.bind(request);
  request.push = (chunk) => {
    if (chunk) chunks.push(chunk);
    else appendFileSync(join(process.env.SALTERN_TEST_TAP, store), Buffer.concat(chunks));
    return push(chunk);
  };
});
