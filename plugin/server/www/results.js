// The view of a search that found several things, or nothing.

import { cableAddress, endName, hostAddress, switchAddress } from './addresses.js';
import { badge, conditionOfPortAlone, conditionOfSwitch, rank, worstOf } from './conditions.js';
import { html, link, note, table } from './dom.js';
import { count } from './words.js';

const ROWS_SHOWN = 200;
const CABLES_DRAWN = 16;
const SUGGESTIONS_SHOWN = 20;

function machinesOf(answer) {
  const machines = [];
  for (const port of answer.ports) {
    machines[port.machine] = machines[port.machine] ?? [];
    machines[port.machine].push(port);
  }
  return machines;
}

// A port that is in trouble has a row of its own, with the place to walk to.
function hostRows(fabric, ports, signs, well) {
  const rows = ports.map((port) => ({
    address: hostAddress(port),
    name: ports.length > 1 ? endName(fabric, port) : fabric.nameOf(port),
    condition: worstOf([conditionOfPortAlone(port), signs.get(port.guid) ?? well]),
    place: endName(fabric, port.peer),
    port,
  }));
  const troubled = rows.filter((row) => row.condition !== 'up');
  if (troubled.length || rows.length === 1) return troubled.length ? troubled : rows;
  const [{ address }] = rows;
  const place = count(ports.length, 'port');
  return [{ address, name: fabric.nameOf(ports[0]), condition: 'up', place }];
}

// The answer has a switch's state only as it is now.
function switchRow(feed, sw, isPast) {
  const name = sw.num ? endName(feed.fabric, sw) : feed.fabric.nameOf(sw);
  return {
    address: (sw.num ? cableAddress : switchAddress)(sw),
    name,
    condition: sw.num || isPast ? null : conditionOfSwitch(feed, sw),
    place: sw.num ? sw.link?.to ?? 'no cable' : 'switch',
  };
}

function suggestions(fabric, text) {
  const has = (node) => node.name.toLowerCase().includes(text.toLowerCase());
  const found = [...[...fabric.switches.values()].filter(has).map((sw) => [switchAddress(sw), sw]),
    ...[...fabric.ports.values()].filter(has).map((port) => [hostAddress(port), port])];
  const more = found.length - SUGGESTIONS_SHOWN;
  return found.length > 0 && [html('h3', {}, 'With that in their names'),
    html('ul', { class: 'chips' }, found.slice(0, SUGGESTIONS_SHOWN)
      .map(([address, node]) => html('li', {}, link(address, fabric.deviceName(node))))),
    more > 0 && note(`And ${count(more, 'other')}.`)];
}

export function resultsView(feed, text, answer) {
  const { fabric } = feed;
  const machines = machinesOf(answer);
  const well = answer.at || feed.seesAll ? 'up' : 'unknown';
  const signs = new Map([...answer.faults].reverse()
    .filter((fault) => fault.port && fault.sign !== 'note')
    .map((fault) => [fault.port.guid, fault.sign]));
  const rows = [...answer.switches.map((sw) => switchRow(feed, sw, answer.at)),
    ...machines.flatMap((ports) => hostRows(fabric, ports, signs, well))]
    .sort((a, b) => rank(a.condition ?? 'up') - rank(b.condition ?? 'up'));
  const matches = machines.length + answer.switches.length;
  return {
    kind: 'Search',
    title: matches ? count(matches, 'match', 'matches') : 'Nothing on the fabric matches',
    cables: rows.slice(0, CABLES_DRAWN).map(({ port }) => port && fabric.cableAt(port))
      .filter(Boolean),
    body: () => (matches ? [
      html('div', { class: 'scroller' }, table([], rows.slice(0, ROWS_SHOWN).map((row) =>
        [link(row.address, row.name), row.condition && badge(row.condition), row.place]))),
      rows.length > ROWS_SHOWN && note(`The worst ${ROWS_SHOWN} rows are shown.`),
    ] : suggestions(fabric, text)),
  };
}
