// The one word for how a port, cable or switch is doing, and the sign that stands for it.

import { html, svg } from './dom.js';

// From the worst on. A mark is drawn from the corner of a cell that is 9 by 9.
export const MARKS = {
  down: 'm2.4 2.4l4.2 4.2m0-4.2l-4.2 4.2',
  crashed: 'm4.5 1.7v3.2m0 2.2v.2',
  erring: 'm1.6 5.9l1.9-2.8 2 2.8 1.9-2.8',
  degraded: 'm2.2 3.4l2.3 2.6 2.3-2.6',
  unknown: 'm1.6 4.5a2.9 2.9 0 1 0 5.8 0a2.9 2.9 0 1 0-5.8 0',
  silenced: 'm3.1 2.5v4m2.8-4v4',
  planned: 'm2.6 4.5h3.8',
  up: '',
};
const LABELS = {
  crashed: 'no answer', silenced: 'silenced fault', planned: 'silenced, up',
  heat0: 'idle', heat1: 'low', heat2: 'medium', heat3: 'high', heat4: 'highest',
};
const ORDER = Object.keys(MARKS);
const SQUARE = 'm1.5 0h6q1.5 0 1.5 1.5v6q0 1.5-1.5 1.5h-6q-1.5 0-1.5-1.5v-6q0-1.5 1.5-1.5z';
const DOT = 'm3.6 3.6h1.8v1.8h-1.8z';

export const rank = (condition) => ORDER.indexOf(condition);

export const worstOf = (conditions) =>
  conditions.reduce((a, b) => (rank(b) < rank(a) ? b : a), 'up');

export const isTrouble = (condition) => condition in MARKS && rank(condition) < rank('unknown');

// What was last heard to be up is not known to be so while the view is lost.
const qualify = (feed, condition) => (condition === 'up' && !feed.seesAll ? 'unknown' : condition);

// How it looks in the picture. Planned work quiets a fault, but not that something cannot be seen.
export function lookOf(condition, { silence }) {
  if (!silence || condition === 'unknown') return condition;
  return condition === 'up' ? 'planned' : 'silenced';
}

export function conditionOfPortAlone(port) {
  if (port.state === 'up' && port.host_state === 'down') return 'crashed';
  // An up port has a reason only while its host cannot be judged.
  return port.state === 'up' && port.reason ? 'unknown' : port.state;
}

const PROBLEM_CONDITIONS = { down: 'down', flapping: 'down', degraded: 'degraded' };

export function conditionOfCable(feed, cable) {
  return qualify(feed, worstOf([cable.state,
    ...feed.fabric.portsOf(cable).map(conditionOfPortAlone),
    ...cable.problems.map((problem) => PROBLEM_CONDITIONS[problem] ?? 'erring')]));
}

export const lookOfCable = (feed, cable) => lookOf(conditionOfCable(feed, cable), cable);

export function conditionOfPort(feed, port) {
  const cable = feed.fabric.cableAt(port);
  return cable ? conditionOfCable(feed, cable) : qualify(feed, conditionOfPortAlone(port));
}

export const conditionOfSwitch = (feed, sw) => qualify(feed, sw.state);

// Draws many cells of one condition, each scaled about its middle.
export function cells(condition, corners, scale = 1) {
  const start = (corner) => (corner + 4.5) / scale - 4.5;
  const repeat = (shape) => corners.map(({ x, y }) => `M${start(x)} ${start(y)}${shape}`).join('');
  return svg('g', { class: condition, transform: scale === 1 ? undefined : `scale(${scale})` },
    svg('path', { class: 'ground', d: repeat(condition === 'empty' ? DOT : SQUARE) }),
    MARKS[condition] && svg('path', { class: 'mark', d: repeat(MARKS[condition]) }));
}

export const sign = (condition) =>
  svg('svg', { class: 'sign', viewBox: '0 0 9 9', 'aria-hidden': true },
    cells(condition === 'note' ? 'empty' : condition, [{ x: 0, y: 0 }]));

export const labelOf = (condition) => LABELS[condition] ?? condition;

export const badge = (condition, label = labelOf(condition)) =>
  html('span', { class: 'badge' }, sign(condition), label);
