import type { SourceError } from '../source-error.ts';
import { type Execute, type SaltCall, Unassigned } from './runtime.ts';
import type { Statement } from './syntax.ts';

/** What is gathered while one file is compiled. */
export interface Unit {
  readonly file: string;
  readonly blocks: Map<string, Execute>;
  readonly saltCalls: SaltCall[];
  /** Kept until the end, so that a true syntax error further down is reported first. */
  readonly lacking: SourceError[];
  /** Compiles a tag's body. It is handed down so that the modules of the tags need not import their dispatcher. */
  readonly compile: (statements: readonly Statement[], frame: Frame) => Execute;
}

/** `function` is the body of a macro, and `capture` any other body whose text becomes a value. */
type Kind = 'file' | 'block' | 'function' | 'capture' | 'loop' | 'plain';

/** A scope as the compiler sees it. `if` makes none. */
export class Frame {
  /** Names read here or in a scope inside. Jinja provides `loop`, `caller` and the like only where they are read. */
  readonly reads = new Set<string>();
  readonly #mentioned = new Set<string>();
  readonly #setFirst: string[] = [];
  #branches = 0;

  constructor(
    readonly unit: Unit,
    readonly kind: Kind,
    private readonly outer?: Frame,
  ) {}

  inner(kind: Kind): Frame {
    return new Frame(this.unit, kind, this);
  }

  read(name: string): void {
    this.#mentioned.add(name);
    for (let frame: Frame | undefined = this; frame; frame = frame.outer) frame.reads.add(name);
  }

  /** A parameter or a loop's variable, which has its value before the body runs. */
  declare(name: string): void {
    this.#mentioned.add(name);
  }

  assign(name: string): void {
    if (!this.#mentioned.has(name) && this.#branches === 0) this.#setFirst.push(name);
    this.#mentioned.add(name);
  }

  branch<T>(compile: () => T): T {
    this.#branches++;
    const result = compile();
    this.#branches--;
    return result;
  }

  get inLoop(): boolean {
    return this.kind === 'loop' || (this.kind !== 'function' && (this.outer?.inLoop ?? false));
  }

  /** Whether text here goes straight to the file's output, which `extends` silences. */
  get writesToFile(): boolean {
    return this.kind === 'file' || (this.kind !== 'function' && this.kind !== 'capture' && !!this.outer?.writesToFile);
  }

  private knows(name: string): boolean {
    return this.#mentioned.has(name) || !!this.outer?.knows(name);
  }

  /** Compiles this scope's body. As in Jinja, a name that it sets before reading hides a global from the start. */
  body(statements: readonly Statement[]): Execute {
    const execute = this.unit.compile(statements, this);
    let hidden: [string, Unassigned][] | undefined;
    return (scope, output) => {
      // Not before the first run is the enclosing scope compiled to its end.
      hidden ??= this.#setFirst
        .filter((name) => !this.outer?.knows(name))
        .map((name) => [name, new Unassigned(() => `'${name}' is undefined`)]);
      for (const [name, unassigned] of hidden) scope.variables.set(name, unassigned);
      return execute(scope, output);
    };
  }
}
