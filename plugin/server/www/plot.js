// A subject's faults over time, in a lane for each kind.

import { faultAddress } from './addresses.js';
import { html, svg } from './dom.js';
import { spanText } from './incidents.js';
import { DAY, HOUR, MINUTE, SECOND, clockTime, utcOffset } from './words.js';

const LANE_HEIGHT = 18;
const LANES = { down: 'Down', crashed: 'No answer', erring: 'Errors', degraded: 'Degraded' };
const ORDER = [...Object.values(LANES), 'Its ports', 'Unwatched'];
const STEPS = [30 * SECOND, MINUTE, 2 * MINUTE, 5 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR,
  3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 7 * DAY, 14 * DAY];
const TICKS_MAX = 4;
// In percent of the width. A bar must be wide enough to see, and a label must clear the edges.
const BAR_MIN = 1;
const [LABEL_FIRST, LABEL_LAST] = [7, 82];

// What befalls a switch's cables and hosts has not befallen the switch.
function laneOf(incident, view) {
  if (incident.sign === 'unknown') return 'Unwatched';
  return view.sw && !incident.switch ? 'Its ports' : LANES[incident.sign];
}

const beginningOf = (incident) => Date.parse(incident.from) || 0;

function bar(incident, percent, now) {
  const left = Math.min(percent(beginningOf(incident)), 100 - BAR_MIN);
  const width = Math.max(percent(Date.parse(incident.until) || now) - left, BAR_MIN);
  const label = `${incident.title}: ${spanText(incident)}`;
  return svg('a', { href: faultAddress(incident) ?? undefined, 'aria-label': label },
    svg('title', {}, label),
    svg('rect', { class: incident.sign, x: `${left}%`, width: `${width}%`, height: LANE_HEIGHT }));
}

function tickLabel(time, step) {
  const [date, clock] = new Date(time + utcOffset(time)).toISOString().split('T');
  const isMidnight = clock.startsWith('00:00:00');
  return step >= DAY || isMidnight ? date.slice(5) : clock.slice(0, step < MINUTE ? 8 : 5);
}

// The ticks are at round times of the local clock.
function axis(from, now, percent) {
  const step = STEPS.find((each) => (now - from) / each <= TICKS_MAX) ?? STEPS.at(-1);
  const offset = utcOffset(now);
  const ticks = [];
  for (let time = Math.ceil((from + offset) / step) * step - offset; time < now; time += step) {
    const x = `${percent(time)}%`;
    const hasRoom = percent(time) > LABEL_FIRST && percent(time) < LABEL_LAST;
    ticks.push(svg('line', { x1: x, x2: x, y2: 4 }),
      hasRoom && svg('text', { x, y: 15, 'text-anchor': 'middle' }, tickLabel(time, step)));
  }
  return svg('svg', { class: 'axis', height: LANE_HEIGHT, 'aria-hidden': true }, ticks,
    svg('text', { x: '100%', y: 15, 'text-anchor': 'end' }, 'now'));
}

// It begins a little before the first fault, so that those of the last minutes are not one line.
export function plot(incidents, view, beginning, now) {
  const first = incidents.findLast((incident) => incident.sign !== 'unknown');
  const wanted = first ? 1.15 * (now - beginningOf(first)) : Infinity;
  const from = Math.min(Math.max(beginning, now - wanted), now - 2 * MINUTE);
  const percent = (time) => Number((100 * Math.max(time - from, 0) / (now - from)).toFixed(1));
  const unwatched = from < beginning && {
    type: 'sm.stopped', sign: 'unknown', title: 'Before the journal',
    until: new Date(beginning).toISOString(),
  };
  const shown = [unwatched, ...incidents.toReversed()]
    .filter((incident) => incident && !(Date.parse(incident.until) <= from));
  const lanes = ORDER.map((name) => [name, shown.filter((each) => laneOf(each, view) === name)])
    .filter(([name, some]) => some.length || name === 'Down');
  return html('div', { class: 'plot', role: 'group', 'aria-label': `Since ${clockTime(from)}` },
    lanes.map(([name, some]) => [html('span', {}, name),
      svg('svg', { class: 'lane', height: LANE_HEIGHT, 'data-key': name },
        some.map((incident) => bar(incident, percent, now)))]),
    html('span'), axis(from, now, percent));
}
