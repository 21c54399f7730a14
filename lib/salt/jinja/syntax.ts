import type { Py } from '../python/objects.ts';

export interface Arguments {
  readonly positional: readonly Expression[];
  readonly named: readonly (readonly [string, Expression])[];
  /** `*args` */
  readonly spread?: Expression | undefined;
  /** `**kwargs` */
  readonly spreadNamed?: Expression | undefined;
}

/** One use of a filter or a test. */
export interface Application {
  readonly name: string;
  readonly args: Arguments;
  readonly line: number;
}

export type BinaryOperator = '+' | '-' | '*' | '/' | '//' | '%' | '**' | '~';
export type Comparison = '==' | '!=' | '<' | '<=' | '>' | '>=' | 'in' | 'not in';

export type Expression =
  | { kind: 'constant'; value: Py }
  | { kind: 'name'; name: string; line: number }
  | { kind: 'list' | 'tuple'; items: Expression[] }
  | { kind: 'dict'; pairs: [Expression, Expression][] }
  | { kind: 'attribute'; subject: Expression; name: string }
  | { kind: 'item'; subject: Expression; key: Expression }
  | { kind: 'slice'; subject: Expression; start: Expression; stop: Expression; step: Expression }
  | { kind: 'call'; subject: Expression; args: Arguments }
  | ({ kind: 'filter' | 'test'; subject: Expression } & Application)
  | { kind: 'not' | 'negative' | 'positive'; subject: Expression }
  | { kind: 'and' | 'or'; left: Expression; right: Expression }
  | { kind: 'binary'; operator: BinaryOperator; left: Expression; right: Expression }
  | { kind: 'compare'; first: Expression; rest: [Comparison, Expression][] }
  | { kind: 'conditional'; test: Expression; chosen: Expression; otherwise: Expression | undefined };

/** What can be assigned to: a name, `namespace.attribute`, or several to unpack into. */
export type Target = string | { readonly namespace: string; readonly attribute: string } | Target[];

export interface Signature {
  readonly parameters: readonly { readonly name: string; readonly fallback: Expression | undefined }[];
  readonly body: Statement[];
}

export type Format = 'yaml' | 'json' | 'text';

export type Tag =
  | { kind: 'text'; text: string }
  | { kind: 'print'; value: Expression }
  | { kind: 'do'; value: Expression }
  | { kind: 'if'; branches: { test: Expression; body: Statement[]; line: number }[]; otherwise: Statement[] }
  | {
      kind: 'for';
      target: Target;
      items: Expression;
      test: Expression | undefined;
      recursive: boolean;
      body: Statement[];
      otherwise: Statement[];
    }
  | { kind: 'break' | 'continue' }
  | { kind: 'set'; target: Target; value: Expression }
  | { kind: 'capture'; target: Target; filters: Application[]; body: Statement[] }
  | { kind: 'with'; bindings: [Target, Expression][]; body: Statement[] }
  | { kind: 'filter'; filters: Application[]; body: Statement[] }
  | { kind: 'profile'; label: Expression; body: Statement[] }
  | ({ kind: 'macro'; name: string } & Signature)
  | ({ kind: 'call'; subject: Expression; args: Arguments } & Signature)
  | { kind: 'include'; template: Expression; withContext: boolean; ignoreMissing: boolean }
  | { kind: 'import'; template: Expression; withContext: boolean; target: string; format: Format | undefined }
  | { kind: 'from'; template: Expression; withContext: boolean; names: [name: string, alias: string][] }
  | { kind: 'extends'; template: Expression }
  | { kind: 'block'; name: string; scoped: boolean; required: boolean; body: Statement[] };

export type Statement = Tag & { line: number };

export type StatementOf<Kind extends Tag['kind']> = Extract<Statement, { kind: Kind }>;

/** Whether a filter can add only what the template's author wrote. */
export function hasLiteralArguments({ args }: Application): boolean {
  const given = [...args.positional, ...args.named.map(([, value]) => value)];
  return !args.spread && !args.spreadNamed && given.every(({ kind }) => kind === 'constant');
}

export const NO_ARGUMENTS: Arguments = { positional: [], named: [] };
