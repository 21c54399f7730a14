import { entry, type Native, type Natives } from '../../python/callable.ts';
import { ADDRESS_FILTERS } from './addresses.ts';
import { COMBINATION_FILTERS } from './combinations.ts';
import { DICT_FILTERS } from './dicts.ts';
import { HASH_FILTERS } from './hashes.ts';
import { higherOrderFilters } from './higher-order.ts';
import { LIST_FILTERS } from './lists.ts';
import { NUMBER_FILTERS } from './numbers.ts';
import { SALT_LIST_FILTERS } from './salt-lists.ts';
import { SALT_TEXT_FILTERS } from './salt-text.ts';
import { SERIALISING_FILTERS } from './serialising.ts';
import { namedTests, VALUE_TESTS } from './tests.ts';
import { TEXT_FILTERS } from './text.ts';
import { TIME_FILTERS } from './time.ts';

export const filterOf = (name: string): Native | undefined => entry(FILTERS, name);
export const testOf = (name: string): Native | undefined => entry(TESTS, name);

export const FILTERS: Natives = {
  ...ADDRESS_FILTERS,
  ...COMBINATION_FILTERS,
  ...DICT_FILTERS,
  ...HASH_FILTERS,
  ...LIST_FILTERS,
  ...NUMBER_FILTERS,
  ...SALT_LIST_FILTERS,
  ...SALT_TEXT_FILTERS,
  ...SERIALISING_FILTERS,
  ...TEXT_FILTERS,
  ...TIME_FILTERS,
  ...higherOrderFilters(filterOf, testOf),
};

export const TESTS: Natives = { ...VALUE_TESTS, ...namedTests(filterOf, testOf) };
