/** What a compiled template is, and the state that it runs in. */
import { fail } from '../python/errors.ts';
import { checkCharacters, LIMITS, spend, spendOnText } from '../python/limits.ts';
import type { Py } from '../python/objects.ts';
import type { Value } from '../value.ts';
import type { WhitespaceOptions } from './lexer.ts';
import { Undefined, undefinedName } from './undefined.ts';

export type SaltFunction = (args: Value[], kwargs: Map<string, Value>) => Value;

/** `serialised`: by a filter such as `json`. `rendered`: by a macro, whose own `{{ }}` have been seen. */
export type Origin = 'value' | 'serialised' | 'rendered';

export interface Host {
  /** The template may change these values. */
  readonly variables: Readonly<Record<string, Value>>;
  /** Gives the file that `from` imports or includes. `./` and `../` have been resolved against `tpldir`. */
  load(name: string, from: string): { readonly file: string; readonly source: string } | undefined;
  salt(name: string): SaltFunction | undefined;
  /** Sees the text of every `{{ }}`, and gives what is written. `value` is that text if Salt has no such value. */
  readonly print?: ((text: string, value: Value, origin: Origin) => string) | undefined;
  /** Reads the text of `load_yaml` and `import_yaml`, in place of the usual loader. */
  readonly parseYaml?: ((text: string, file: string) => Value) | undefined;
}

export type Evaluate = (scope: Scope) => Py;
export type Execute = (scope: Scope, output: Output) => 'break' | 'continue' | undefined;

export interface SaltCall {
  readonly name: string;
  readonly line: number;
}

export interface Template {
  readonly file: string;
  readonly options: WhitespaceOptions;
  readonly execute: Execute;
  readonly blocks: ReadonlyMap<string, Execute>;
  readonly saltCalls: readonly SaltCall[];
}

export class Output {
  text = '';

  write(text: string): void {
    checkCharacters(this.text.length + text.length);
    spendOnText(text.length);
    this.text += text;
  }
}

/** One call of `renderTemplate`. */
export interface Rendering {
  readonly host: Host;
  /** Salt puts its variables among Jinja's globals, so even a file imported without context sees them. */
  readonly globals: Map<string, Py>;
  /** The outputs of files imported without context, each of which runs once. */
  readonly imported: Map<Template, Module>;
  template(name: string, from: string): Template | undefined;
}

// Shared by nested renderings, since they share the stack.
let callDepth = 0;

export function nestedCall<T>(work: () => T): T {
  if (callDepth >= LIMITS.depth)
    fail(`macros, loops and includes call each other deeper than the limit of ${LIMITS.depth} levels`);
  spend(4);
  callDepth++;
  try {
    return work();
  } finally {
    callDepth--;
  }
}

/** One run of a file, together with the files that it extends. */
export class Module {
  readonly output = new Output();
  /** What was set at the top level. Blocks see all of it, and an importer the part that is exported. */
  readonly variables = new Map<string, Py>();
  readonly exported = new Set<string>();
  /** Each block's versions, from the one that overrides to the original. */
  blocks = new Map<string, Execute[]>();
  parent: Template | undefined;

  constructor(
    readonly rendering: Rendering,
    readonly given: ReadonlyMap<string, Py>,
  ) {}

  run(template: Template): this {
    nestedCall(() => {
      for (const [name, block] of template.blocks) this.blocks.set(name, [...(this.blocks.get(name) ?? []), block]);
      this.parent = undefined;
      template.execute(new Scope(this), this.output);
      if (this.parent) this.run(this.parent);
    });
    return this;
  }
}

/** Holds the place of a variable that its scope sets further down. */
export class Unassigned extends Undefined {}

export class Scope {
  readonly variables = new Map<string, Py>();

  constructor(
    readonly module: Module,
    private readonly outer?: Scope,
  ) {}

  inner(): Scope {
    spend(1);
    return new Scope(this.module, this);
  }

  get(name: string): Py {
    let value = this.variables.get(name);
    if (value !== undefined) return value;
    if (this.outer) return this.outer.get(name);
    value = this.module.variables.get(name);
    if (value === undefined) value = this.module.given.get(name);
    return value === undefined ? undefinedName(name) : value;
  }

  /** Shows the host a block's text that may hold values which no `{{ }}` printed. */
  printed(text: string): string {
    return this.module.rendering.host.print?.(text, text, 'value') ?? text;
  }

  /** Everything in sight, for a file that is included or imported with context. */
  snapshot(): Map<string, Py> {
    const all = this.outer?.snapshot() ?? new Map([...this.module.given, ...this.module.variables]);
    for (const [name, value] of this.variables) if (!(value instanceof Unassigned)) all.set(name, value);
    spend(all.size);
    return all;
  }
}
