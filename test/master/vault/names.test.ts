import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SourceFailed } from '../../../lib/master/pillar/errors.ts';
import { pathsFor, policiesFor } from '../../../lib/master/vault/names.ts';
import { dict } from '../../../lib/salt/value.ts';

const subject = (id, pillar = {}, grains = {}) => ({ id, pillar: dict(pillar), grains: dict(grains) });

test('a list or a map gives one path an item, and a missing or blank value none', () => {
  const web = subject('web1', { roles: ['db', 'web'], sites: { eu: 1, us: 2 }, deep: { list: ['x'] }, blank: '' });
  expect(pathsFor('s/{pillar[sites]}/{pillar[roles]}', web)).toEqual(['s/eu/db', 's/eu/web', 's/us/db', 's/us/web']);
  expect(pathsFor('s/{pillar[roles]}/{pillar[roles]}', web)).toEqual(['s/db/db', 's/web/web']);
  expect(pathsFor('/s/{pillar[deep][list][0]}/{{{minion}}}/', web)).toEqual(['s/x/{web1}']);
  expect(pathsFor('s/{pillar[nothing]}', web)).toEqual([]);
  expect(pathsFor('s/{pillar[blank]}', web)).toEqual([]);
});

test('a value is never read as a pattern', () => {
  expect(pathsFor('s/{pillar[roles]}', subject('a', { roles: ['{pillar[key]}'], key: 'k' }))).toEqual([
    's/{pillar[key]}',
  ]);
});

test('any minion id is one part of a path, or is refused', () => {
  const id = fc
    .string({ unit: fc.constantFrom(...'a./%2?#{}\\\n é'), minLength: 1 })
    .filter((text) => text.trim() !== '');
  fc.assert(
    fc.property(id, (text) => {
      const read = () => pathsFor('s/{minion}/db', subject(text));
      if (/[/\n]|^\.\.?$/.test(text)) expect(read).toThrow(SourceFailed);
      else expect(read()).toEqual([`s/${text}/db`]);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('a pillar value may add levels to a path, but not climb', () => {
  expect(pathsFor('s/{pillar[env]}', subject('a', { env: 'eu/prod' }))).toEqual(['s/eu/prod']);
  expect(() => pathsFor('s/{pillar[env]}', subject('a', { env: '../sys' }))).toThrow("'..'");
});

test('policies are lower-cased, and given once', () => {
  const policies = ['salt/{minion}', 'salt/{grains[roles]}'];
  expect(policiesFor({ policies }, subject('WEB', {}, { roles: ['web', 'DB'] }))).toEqual(['salt/db', 'salt/web']);
});

test.each([
  ['{pillar[role]}', 'web1', 'no Vault policy matches'],
  ['{minion}', 'Root', 'root policy'],
  ['salt/{minion}', 'role/db', 'cannot be filled in'],
  ['salt/{minion}', 'web1 ', 'cannot be filled in'],
  ['salt/{minion}', 'a,admin', 'cannot be filled in'],
])('%s gives %j no token', (pattern, id, complaint) => {
  expect(() => policiesFor({ policies: [pattern] }, subject(id))).toThrow(complaint);
});
