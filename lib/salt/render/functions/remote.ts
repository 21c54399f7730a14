/** The mine, HTTP and the file server. */
import { TemplateFault } from '../../jinja/index.ts';
import { truthy } from '../../python/compare.ts';
import { parseJson } from '../../python/json.ts';
import { str } from '../../python/text.ts';
import { type Dict, dict, isDict, type Value } from '../../value.ts';
import { parseYaml } from '../../yaml/index.ts';
import type { HttpRequest, HttpResponse, Scope } from '../scope.ts';
import { dataOf, define, type Functions, fetched, list, mapping, REQUIRED, sourceOf, text } from './define.ts';

const mineGet = define({ tgt: REQUIRED, fun: REQUIRED, tgt_type: 'glob', exclude_minion: false }, (given, scope) => {
  const { tgt, fun, tgt_type: tgtType } = given;
  const query = sourceOf(scope, 'mine');
  const answer = mapping(fetched(scope, ['mine', tgt, fun, tgtType], () => query({ tgt, fun, tgtType })));
  if (truthy(given.exclude_minion)) answer.delete(dataOf(scope, 'opts').get('id') ?? null);
  return answer;
});

const QUERY = {
  url: REQUIRED,
  method: 'GET',
  params: null,
  data: null,
  header_dict: null,
  username: null,
  password: null,
  decode: false,
  decode_type: 'auto',
  status: false,
  headers: false,
  text: false,
} as const;
type Query = Record<keyof typeof QUERY, Value>;

export const REMOTE: Functions = {
  'mine.get': mineGet,
  'saltutil.runner': (scope, [positional, ...others], kwargs) => {
    const { name = positional, arg, kwarg, ...named } = Object.fromEntries(kwargs);
    if (name !== 'mine.get') throw new TemplateFault(`the runner '${str(name ?? '')}' is not supported, only mine.get`);
    const extra = [...mapping(kwarg ?? new Map())].map(([key, value]) => [text(key), value] as const);
    return mineGet(scope, list(others[0] ?? arg ?? []), new Map([...Object.entries(named), ...extra]));
  },
  'http.query': define(QUERY, (query, scope) => answerOf(send(scope, requestOf(query)), query)),
  'cp.get_url': define({ path: REQUIRED, dest: '', saltenv: null }, ({ path, dest, saltenv }, scope) => {
    if (dest !== null) throw new TemplateFault('the master has no disk to save to; pass dest=None to get the content');
    return contentOf(text(path), saltenv, scope);
  }),
  'cp.get_file_str': define({ path: REQUIRED, saltenv: null }, ({ path, saltenv }, scope) =>
    contentOf(text(path), saltenv, scope),
  ),
};

export function basicAuthorization(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}

function requestOf(query: Query): HttpRequest {
  const pairs = (value: Value): [string, string][] =>
    [...mapping(value ?? new Map())].map(([key, item]) => [str(key), str(item)]);
  const params = new URLSearchParams(pairs(query.params)).toString();
  const url = text(query.url);
  const { data, username, password } = query;
  const headers = Object.fromEntries(pairs(query.header_dict).map(([name, value]) => [name.toLowerCase(), value]));
  if (username !== null) headers.authorization = basicAuthorization(str(username), str(password ?? ''));
  if (data !== null) headers['content-type'] ??= 'application/x-www-form-urlencoded';
  return {
    url: params ? `${url}${url.includes('?') ? '&' : '?'}${params}` : url,
    method: text(query.method).toUpperCase(),
    headers,
    body: data === null ? undefined : isDict(data) ? new URLSearchParams(pairs(data)).toString() : text(data),
  };
}

function send(scope: Scope, request: HttpRequest): HttpResponse {
  const http = sourceOf(scope, 'http');
  return scope.fetches.now(`http ${JSON.stringify(request)}`, () => http(request));
}

function answerOf({ status, headers, body }: HttpResponse, query: Query): Dict {
  const content = Buffer.from(body).toString();
  if (status >= 400) return dict({ status, error: `HTTP ${status}`, body: content });
  const answer = dict({
    body: content,
    status: truthy(query.status) ? status : undefined,
    headers: truthy(query.headers) ? headers : undefined,
    text: truthy(query.text) ? content : undefined,
  });
  if (!truthy(query.decode)) return answer;

  const named = /json|yaml|xml/.exec(headers['content-type'] ?? '')?.[0] ?? 'plain';
  const type = query.decode_type === 'auto' ? named : query.decode_type;
  if (type === 'json') return answer.set('dict', parseJson(content));
  if (type === 'yaml') return answer.set('dict', parseYaml(content, 'the answer to http.query'));
  if (type === 'plain') return answer.set('text', content);
  throw new TemplateFault(`decoding ${str(type)} is not supported`);
}

function contentOf(url: string, saltenv: Value, scope: Scope): Value {
  if (!url.startsWith('salt://')) {
    const { status, body } = send(scope, { url, method: 'GET', headers: {} });
    if (status >= 400) throw new TemplateFault(`the server answered ${status}`);
    return Buffer.from(body).toString();
  }
  const read = sourceOf(scope, 'file');
  const [path = '', named] = url.slice('salt://'.length).split('?saltenv=');
  const env = named ?? text(saltenv ?? dataOf(scope, 'opts').get('saltenv') ?? 'base');
  return fetched(scope, ['file', env, path], async () => {
    const content = await read(env, path);
    return content ? Buffer.from(content).toString() : false;
  });
}
