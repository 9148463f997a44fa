// The cables that have failed most, by the rules of "ibherald report".

import { cableAddress, cableName } from './addresses.js';
import { byId, html, link, note, table, update } from './dom.js';
import { endKey } from './fabric.js';
import { findSpells } from './spells.js';
import { spanNote } from './timeline.js';
import { SECOND, duration, number } from './words.js';

const SHOWN = 5;
// A switch's death is told within this time of its first cable's.
const SWITCH_TIME = 3 * SECOND;
// The ports of a host that goes down all fall within this time.
const TOGETHER_TIME = 10 * SECOND;

// An outage is not the cable's fault if its switch died, or its host crashed or lost all its links.
function findExcused(spells) {
  const excused = new Set();
  const latest = new Map();
  const crashes = new Map();
  for (const spell of spells) {
    const { type, port, peer, reason } = spell.event;
    if (type === 'host.down') crashes.set(endKey(port), spell);
    if (type === 'switch.down') {
      (latest.get(spell.event.switch.node_guid) ?? [])
        .filter((other) => spell.from - other.from <= SWITCH_TIME).forEach((o) => excused.add(o));
    }
    if (spell.kind !== 'down' || !port) continue;
    const hadCrashed = crashes.get(endKey(port))?.until >= spell.from;
    if (reason !== 'link_down' || hadCrashed) excused.add(spell);
    const host = type === 'port.down' ? port.host ?? port.node_guid : port.node_guid;
    for (const key of [host, peer.node_guid]) {
      const recent = (latest.get(key) ?? []).filter((o) => spell.from - o.from <= TOGETHER_TIME);
      latest.set(key, [...recent, spell]);
    }
    const siblings = type === 'port.down' ? latest.get(host).filter(({ event }) =>
      event.port.guid !== port.guid &&
      (event.port.node_guid === port.node_guid || event.port.name !== port.name)) : [];
    if (siblings.length) [spell, ...siblings].forEach((each) => excused.add(each));
  }
  return excused;
}

function findCulprits(events) {
  const spells = findSpells(events);
  const excused = findExcused(spells);
  const culprits = new Map();
  for (const spell of spells) {
    const { port, peer, silenced } = spell.event;
    const counts = ['down', 'flapping', 'erring'].includes(spell.kind);
    if (!counts || !port || silenced || excused.has(spell)) continue;
    const key = `${endKey(port)} ${endKey(peer)}`;
    if (!culprits.has(key)) culprits.set(key, { port, peer, failures: 0, errors: 0, outages: [] });
    const culprit = culprits.get(key);
    culprit.failures++;
    if (spell.kind === 'erring') culprit.errors += spell.errors;
    if (spell.kind === 'down') culprit.outages.push(spell);
  }
  return [...culprits.values()];
}

let found = { revision: -1, culprits: [] };

export function drawWorst(feed, past) {
  if (found.revision !== past.revision) {
    found = { revision: past.revision, culprits: findCulprits(past.events) };
  }
  // Our idea of the server's clock may be a little behind an outage that has just begun.
  const lengthOf = ({ from, until }) => Math.max(Math.min(until, feed.now()) - from, 1);
  for (const culprit of found.culprits) {
    culprit.timeDown = culprit.outages.reduce((sum, outage) => sum + lengthOf(outage), 0);
  }
  const rows = found.culprits
    .sort((a, b) => b.failures - a.failures || b.timeDown - a.timeDown || b.errors - a.errors)
    .slice(0, SHOWN).map((culprit) => [
      link(cableAddress(culprit.peer), cableName(feed.fabric, culprit)), number(culprit.failures),
      culprit.outages.length ? duration(culprit.timeDown) : '–',
      culprit.errors ? number(culprit.errors) : '–']);
  update(byId('worst'), html('div', { class: 'heading' }, html('h2', {}, 'Worst cables'),
    spanNote(feed, past)),
  rows.length ? table(['Cable', 'Faults', 'Down', 'Errors'], rows) :
    past.since && note('None has failed.'));
}
