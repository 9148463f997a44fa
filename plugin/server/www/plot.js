// Outages and errors over time.

import { svg } from './dom.js';
import { MINUTE, clockTime, duration, number } from './words.js';

const [WIDTH, LEFT, LANE_HEIGHT, GAP] = [400, 66, 18, 6];
const LANES = [['Down', 'down', 'flapping'], ['Crashed', 'crashed'], ['Errors', 'erring'],
  ['Degraded', 'degraded'], ['Unwatched', 'unknown']];
const BARS_MAX = 400;
const KIND_OF_TYPE = {
  'port.down': 'down',
  'link.down': 'down',
  'switch.down': 'down',
  'link.flapping': 'flapping',
  'host.down': 'crashed',
  'link.errors': 'erring',
  'link.degraded': 'degraded',
  'view.lost': 'unknown',
  'sm.stopped': 'unknown',
};

// A host that has lost all its links has a fault for each, and has not been seen to crash.
const spellOf = (fault) => ({
  kind: fault.host && fault.reason === 'link_down' ? null : KIND_OF_TYPE[fault.type],
  from: Date.parse(fault.from) || 0,
  until: Date.parse(fault.until) || Infinity,
  errors: fault.type === 'link.errors' ? fault.count : 0,
});

function bar(spell, x, y, mostErrors, now) {
  // A spell of errors is as high as their number, by its logarithm.
  const share = spell.kind === 'erring' ? Math.log1p(spell.errors) / Math.log1p(mostErrors) : 1;
  const height = Math.max(share * LANE_HEIGHT, 3);
  const until = Math.min(spell.until, now);
  const left = Math.min(x(spell.from), WIDTH - 2);
  const errors = spell.kind === 'erring' ? `, ${number(spell.errors)} errors` : '';
  return svg('rect', {
    class: spell.kind,
    x: left,
    y: y + LANE_HEIGHT - height,
    width: Math.max(x(until) - left, 2),
    height,
  }, svg('title', {}, `${clockTime(spell.from)}, for ${duration(until - spell.from)}${errors}`));
}

// It begins a little before the first fault, so that those of the last minutes are not one line.
export function plot(record, beginning, now) {
  const spells = record.map(spellOf).filter((spell) => spell.kind);
  const faults = spells.filter((spell) => spell.kind !== 'unknown');
  const wanted = faults.length ? Math.max(1.15 * (now - faults[0].from), 2 * MINUTE) : Infinity;
  const from = Math.max(beginning, now - wanted);
  const x = (time) => LEFT + (WIDTH - LEFT) * Math.max(time - from, 0) / Math.max(now - from, 1);
  const mostErrors = faults.reduce((most, spell) => Math.max(most, spell.errors), 1);
  const lanes = LANES.map(([name, ...kinds]) => ({
    name, spells: spells.filter((spell) => kinds.includes(spell.kind) && spell.until > from),
  })).filter((lane) => lane.spells.length || ['Down', 'Errors'].includes(lane.name));
  const bottom = lanes.length * (LANE_HEIGHT + GAP) + 10;
  const summary = lanes.map((lane) => `${lane.name}: ${lane.spells.length} times`).join('; ');
  const viewBox = `0 0 ${WIDTH} ${bottom + 4}`;

  return svg('svg', { class: 'plot', viewBox, role: 'img', 'aria-label': summary },
    lanes.map((lane, i) => {
      const y = i * (LANE_HEIGHT + GAP);
      return svg('g', {}, svg('text', { x: 0, y: y + 13 }, lane.name),
        svg('rect', { class: 'lane', x: LEFT, y, width: WIDTH - LEFT, height: LANE_HEIGHT }),
        lane.spells.slice(-BARS_MAX).map((spell) => bar(spell, x, y, mostErrors, now)));
    }),
    svg('text', { x: LEFT, y: bottom }, clockTime(from)),
    svg('text', { x: WIDTH, y: bottom, 'text-anchor': 'end' }, 'now'));
}
