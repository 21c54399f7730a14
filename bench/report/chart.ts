/** CPU time for a request, as an SVG of bars. Each kind of request has its own scale. */
import type { Results } from '../parts/index.ts';
import { figure } from './format.ts';
import { SUBJECT_TITLES, SUBJECTS, WORK_TITLES, WORKS } from './tables.ts';

const WIDTH = 720;
const TOP = 70;
const ROW = 24;
const GROUP = 3 * ROW + 20;
const BARS_AT = 270;
const LONGEST_BAR = 360;
const COLOURS = { salt: '#9aa4af', stack: '#6fb1e4', handlers: '#0b62a8' };

function text(x: number, y: number, content: string, attributes = ''): string {
  return `<text x="${x}" y="${y}"${attributes && ` ${attributes}`}>${content}</text>`;
}

export function chart({ requests }: Results): string {
  const groups = WORKS.flatMap((work, group) => {
    const top = TOP + group * GROUP;
    const most = Math.max(...SUBJECTS.map((subject) => requests[subject][work].cpuMs));
    const bars = SUBJECTS.flatMap((subject, row) => {
      const { cpuMs } = requests[subject][work];
      const [y, length] = [top + row * ROW, Math.round((LONGEST_BAR * cpuMs) / most)];
      return [
        text(BARS_AT - 10, y + 14, SUBJECT_TITLES[subject], 'text-anchor="end"'),
        `<rect x="${BARS_AT}" y="${y}" width="${length}" height="${ROW - 5}" rx="2" fill="${COLOURS[subject]}"/>`,
        text(BARS_AT + length + 8, y + 14, `${figure(cpuMs)} ms`),
      ];
    });
    return [text(20, top + 14, WORK_TITLES[work], 'font-weight="bold"'), ...bars];
  });
  const height = TOP + WORKS.length * GROUP;
  const { salt, machine } = requests.setting;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" role="img" font-family="Helvetica, Arial, sans-serif" font-size="13" fill="#1f2328">`,
    '<title>CPU time for one request: salt-master and Saltern</title>',
    // Its own background, so that it can be read on a dark page too.
    `<rect width="${WIDTH}" height="${height}" rx="6" fill="#fff"/>`,
    text(20, 28, 'CPU time for one request', 'font-size="16" font-weight="bold"'),
    text(
      20,
      48,
      `Less is better; each group has its own scale. Salt ${salt}, on loopback, ${machine}.`,
      'fill="#59636e"',
    ),
    ...groups,
    '</svg>\n',
  ].join('\n');
}
