// Lists of hosts as Slurm and pdsh write them, such as "gpu[09-16,20]".

import { compareNames } from './words.js';

const HOSTLIST_MAX = 16384;

// Throws a RangeError if there are too many names.
export function expand(item) {
  const parts = /^(.*?)\[(\d+(?:-\d+)?(?:,\d+(?:-\d+)?)*)\](.*)$/.exec(item);
  if (!parts) return [item];
  const [, before, ranges, after] = parts;
  const endings = expand(after);
  const names = [];
  for (const range of ranges.split(',')) {
    const [first, last = first] = range.split('-');
    for (let n = BigInt(first); n <= BigInt(last); n++) {
      const stem = before + String(n).padStart(first.length, '0');
      names.push(...endings.map((ending) => stem + ending));
      if (names.length > HOSTLIST_MAX) throw new RangeError('A hostlist may have 16,384 names.');
    }
  }
  return names;
}

function follows(digits, before) {
  return String(Number(before) + 1).padStart(before.length, '0') === digits;
}

function foldNumbers(all) {
  const ranges = [];
  for (const digits of all) {
    const range = ranges.at(-1);
    if (range && follows(digits, range.last)) range.last = digits;
    else ranges.push({ first: digits, last: digits });
  }
  const text = ranges.map(({ first, last }) => (first === last ? first : `${first}-${last}`));
  return all.length > 1 ? `[${text.join(',')}]` : text[0];
}

export function fold(names) {
  const groups = new Map();
  for (const name of [...new Set(names)].sort(compareNames)) {
    const [, before = name, digits = '', after = ''] = /^(.*?)(\d{1,9})(\D*)$/.exec(name) ?? [];
    const key = digits ? `${before} ${after}` : name;
    if (!groups.has(key)) groups.set(key, { before, after, all: [] });
    groups.get(key).all.push(digits);
  }
  return [...groups.values()].map((g) => g.before + foldNumbers(g.all) + g.after).join(',');
}

// The end of the line that "ibherald log" prints for a switch.
export function portsWithIt(ports, state) {
  const names = ports.map((port) => port.host).filter(Boolean);
  const nameless = ports.length - names.length;
  return `${ports.length} ${ports.length === 1 ? 'port is' : 'ports are'} ${state} with it` +
    (names.length ? `: ${fold(names)}` : '') +
    (names.length && nameless ? ` and ${nameless} with no host name` : '');
}
