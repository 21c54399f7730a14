import { compoundTarget } from './compound.ts';
import { listTarget, simpleTarget } from './simple.ts';
import { isTargetType, TARGET_TYPES, type Target, TargetError, type TargetOptions, type TargetType } from './target.ts';

export { fnmatch } from './glob.ts';
export * from './target.ts';

/** Throws a `TargetError` for a target that cannot mean anything. So does `matches`, if a regular expression takes too long. */
export function compileTarget(
  expression: string | readonly string[],
  type: TargetType,
  options: TargetOptions = {},
): Target {
  if (!isTargetType(type)) {
    throw new TargetError(`the target type '${type}' is not supported; use one of ${TARGET_TYPES.join(', ')}`);
  }
  if (type === 'compound') return compoundTarget(expression, options);
  if (typeof expression !== 'string') {
    if (type === 'list') return listTarget(expression);
    throw new TargetError(`a ${type} target is one string, not a list`);
  }
  return type === 'nodegroup' ? compoundTarget([`N@${expression}`], options) : simpleTarget(expression, type, options);
}
