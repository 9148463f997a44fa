// Numbers, times and names as a person reads them.

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const numbers = new Intl.NumberFormat('en');
export const number = (value) => numbers.format(value);

export const count = (n, one, several = `${one}s`) => `${number(n)} ${n === 1 ? one : several}`;

export function duration(time) {
  if (time < SECOND) return 'under 1 s';
  if (time < 2 * MINUTE) return `${Math.round(time / SECOND)} s`;
  if (time < 2 * HOUR) return `${Math.floor(time / MINUTE)} min`;
  return time < 2 * DAY ? `${Math.floor(time / HOUR)} h` : `${Math.floor(time / DAY)} days`;
}

const twoDigits = (n) => String(n).padStart(2, '0');

// It is local, and has the date unless that is today's.
export function clockTime(time) {
  const at = new Date(time);
  const clock = [at.getHours(), at.getMinutes(), at.getSeconds()].map(twoDigits).join(':');
  if (at.toDateString() === new Date().toDateString()) return clock;
  return `${at.getFullYear()}-${twoDigits(at.getMonth() + 1)}-${twoDigits(at.getDate())} ${clock}`;
}

export const utcOffset = (time) => -new Date(time).getTimezoneOffset() * MINUTE;

export function offsetName(offset) {
  const minutes = Math.abs(offset) / MINUTE;
  const clock = [Math.floor(minutes / 60), minutes % 60].map(twoDigits).join(':');
  return offset ? `UTC${offset < 0 ? '−' : '+'}${clock}` : 'UTC';
}

export const zoneName = () => offsetName(utcOffset(Date.now()));

// "MF0;leaf2:MQM8700/U1" is leaf2.
export const shortName = (name) => (/^[^;]*;(.+):/.exec(name)?.[1] ?? name).trim();

const naturalOrder = new Intl.Collator('en', { numeric: true });
export const compareNames = naturalOrder.compare;

export const capital = (text) => text[0].toUpperCase() + text.slice(1);

export const rate = ({ width, speed }) => `${width} ${speed}`;
