/** Three digits are all that these measurements have, so a fraction gets no more. */
export function figure(value: number): string {
  const digits = Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return value.toLocaleString('en-US', digits);
}

export function ratio(value: number): string {
  return `${Number(value.toPrecision(2))}×`;
}

export function percent(share: number): string {
  return `${Math.round(100 * share)}%`;
}

export function dollars(amount: number): string {
  const digits = amount < 100 ? 2 : 0;
  return `$${amount.toLocaleString('en-US', { minimumFractionDigits: digits, maximumFractionDigits: digits })}`;
}

export function table(...rows: (string | number)[][]): string {
  const [head = [], ...body] = rows.map((row) => row.map((cell) => (typeof cell === 'number' ? figure(cell) : cell)));
  return [head, head.map(() => '---'), ...body].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
