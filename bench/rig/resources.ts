/** The CPU time and memory of processes with all their descendants, from Linux's /proc. */
import { readdirSync, readFileSync } from 'node:fs';

const MS_PER_TICK = 10;

function read(path: string): string {
  try {
    return readFileSync(path, 'latin1');
  } catch {
    // The process has ended.
    return '';
  }
}

function family(roots: readonly number[]): { pid: number; ticks: number }[] {
  const all = readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .map((name) => {
      const stat = read(`/proc/${name}/stat`);
      const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
      // User and system time: its own, and that of the children it has waited for.
      const ticks = fields.slice(11, 15).reduce((sum, field) => sum + Number(field), 0);
      return { pid: Number(name), parent: Number(fields[1]), ticks };
    });
  const members = all.filter(({ pid }) => roots.includes(pid));
  for (const { pid } of members) members.push(...all.filter(({ parent }) => parent === pid));
  return members;
}

export function cpuMs(pids: readonly number[]): number {
  return family(pids).reduce((sum, { ticks }) => sum + ticks * MS_PER_TICK, 0);
}

function megabytes(pids: readonly number[], file: string, field: string): number {
  const pattern = RegExp(`^${field}:\\s+(\\d+) kB`, 'm');
  return family(pids).reduce(
    (sum, { pid }) => sum + Number(pattern.exec(read(`/proc/${pid}/${file}`))?.[1] ?? 0) / 1024,
    0,
  );
}

/** Pages that forked workers share count once. */
export function memoryMb(pids: readonly number[]): number {
  return megabytes(pids, 'smaps_rollup', 'Pss');
}

/** The sum of each process's highest resident size. */
export function peakMemoryMb(pids: readonly number[]): number {
  return megabytes(pids, 'status', 'VmHWM');
}
