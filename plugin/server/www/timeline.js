// Lists events, the newest first, with a switch's ports folded into its own line.

import { cableAddress, hostAddress, switchAddress } from './addresses.js';
import { sign } from './conditions.js';
import { byId, html, link, note, update } from './dom.js';
import { portsWithIt } from './hostlist.js';
import { MINUTE, clockTime, duration, number } from './words.js';

const LINES_SHOWN = 20;
// The ports of a switch that has come back need this long to train and to be routed.
const RETURN_TIME = MINUTE;

const SIGNS = [
  [/^host\.down/, 'crashed'], [/\.(down|flapping|missing)$/, 'down'],
  [/\.(errors|unreliable)$/, 'erring'], [/\.degraded$/, 'degraded'],
  [/\.(lost|isolated|stopped|forgotten)$/, 'unknown'],
];

function foldEvents(events) {
  const lines = [];
  const deaths = new Map();
  const returns = new Map();
  for (const event of events) {
    const back = event.type === 'port.up' && returns.get(event.peer.node_guid);
    const leader = back && event.at - back.event.at < RETURN_TIME ? back : deaths.get(event.cause);
    if (leader) {
      leader.ports.push(event.port);
      continue;
    }
    lines.push({ event, ports: [] });
    if (event.type === 'switch.down') deaths.set(event.id, lines.at(-1));
    if (event.type === 'switch.up') returns.set(event.switch.node_guid, lines.at(-1));
    // A port may not move ahead of an earlier line of its own.
    if (event.type === 'port.down') returns.delete(event.peer.node_guid);
  }
  return lines;
}

function addressOf(event) {
  if (event.switch) return switchAddress(event.switch);
  if (!event.port) return null;
  return event.type.startsWith('link.') ? cableAddress(event.port) : hostAddress(event.port);
}

function lineItem({ event, ports }) {
  const condition = SIGNS.find(([pattern]) => pattern.test(event.type))?.[1];
  const text = event.text +
    (ports.length ? `; ${portsWithIt(ports, event.type.split('.')[1])}` : '') +
    (event.silenced ? ` (silenced: ${event.silenced})` : '');
  const parts = [sign(condition ?? 'empty'),
    html('time', { datetime: event.time, title: event.time }, clockTime(event.at)),
    html('span', {}, text)];
  return html('li', {}, addressOf(event) ? link(addressOf(event), parts) : html('div', {}, parts));
}

export function eventList(events) {
  const lines = foldEvents(events);
  const older = lines.length - LINES_SHOWN;
  return [html('ol', { class: 'events' }, lines.slice(-LINES_SHOWN).reverse().map(lineItem)),
    older > 0 && note(`${number(older)} older; `, html('code', {}, 'ibherald log'), ' has them.')];
}

// The journal may be younger than the span that was asked for.
export function beginningOf(past) {
  const [first] = past.events;
  const isFirstRun = first?.type.startsWith('sm.') && !first.unwatched_since;
  return isFirstRun && past.isWhole ? first.at : past.since;
}

export function spanNote(feed, past) {
  if (!past.since) return note('Reading the journal…');
  const gap = past.hasGap ? ', with some events missing' : '';
  return note(`the last ${duration(feed.now() - beginningOf(past))}${gap}`);
}

let drawnRevision = -1;

export function drawTimeline(past) {
  if (drawnRevision === past.revision) return;
  drawnRevision = past.revision;
  update(byId('timeline'), html('h2', {}, 'Recent events'),
    past.since && !past.events.length ? note('There are none.') : eventList(past.events));
}
