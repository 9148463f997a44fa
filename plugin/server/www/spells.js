// Pairs the events that begin and end a fault into spells: { kind, from, until, event, errors }.

import { endKey } from './fabric.js';

// For each type that begins one: its kind, and the type that ends it.
const BEGINNINGS = {
  'port.down': ['down', 'port.up'],
  'link.down': ['down', 'link.up'],
  'switch.down': ['down', 'switch.up'],
  'link.flapping': ['flapping', 'link.stable'],
  'host.down': ['crashed', 'host.up'],
  'link.errors': ['erring', 'link.clean'],
  'link.degraded': ['degraded', 'link.restored'],
  'view.lost': ['unknown', 'view.restored'],
};
const ENDINGS = Object.values(BEGINNINGS).map(([, ending]) => ending);

const subjectOf = (event) => (event.port ? endKey(event.port) : event.switch?.node_guid);

// A spell that goes on has Infinity for its end.
export function findSpells(events) {
  const open = new Map();
  const spells = [];
  const close = (type, event) => {
    const key = `${type} ${subjectOf(event)}`;
    const spell = open.get(key);
    open.delete(key);
    if (!spell) return;
    spell.until = event.at;
    // The event that ends a spell of errors has their number in all.
    if (event.type === 'link.clean') spell.errors = Math.max(spell.errors, event.count);
  };
  for (const event of events) {
    const [kind, ending] = BEGINNINGS[event.type] ?? [];
    if (event.unwatched_since) {
      const from = Date.parse(event.unwatched_since);
      spells.push({ kind: 'unknown', from, until: event.at, event });
    }
    if (event.type.endsWith('.forgotten')) ENDINGS.forEach((type) => close(type, event));
    close(ending ?? event.type, event);
    if (!kind) continue;
    spells.push({ kind, from: event.at, until: Infinity, event, errors: event.count ?? 0 });
    open.set(`${ending} ${subjectOf(event)}`, spells.at(-1));
  }
  return spells;
}
