// What is shown of one host, switch or cable, as it is now.
// Each view has a title, a body, the cables to draw, what to ask "why" about, and the filter for
// its history.

import { cableAddress, cableName, endName, nodeLink } from './addresses.js';
import {
  badge, conditionOfCable, conditionOfPort, conditionOfSwitch, rank,
} from './conditions.js';
import { html, link, note, table } from './dom.js';
import { endKey, farEnd } from './fabric.js';
import { silenceNote } from './incidents.js';
import { clockTime, duration, number, rate } from './words.js';

const KERNEL = { up: 'answers', down: 'does not answer', unknown: 'is not known to answer' };
const HOST_SIGNS = { partial: 'degraded' };

const code = (text) => html('code', {}, text);
const facts = (rows) => html('div', { class: 'facts' }, table([], rows));
const silenceRow = (feed, { silence }) => silence && ['Planned', silenceNote(feed, silence)];

// Its state is the server's last word, which is not passed on as "up" while the view is lost.
function stateSince(feed, { state, since }) {
  if (state === 'up' && !feed.seesAll) return 'unknown';
  const time = Date.parse(since);
  return `${state} since ${clockTime(time)} (${duration(feed.now() - time)})`;
}

// A long name may break between its words, and nowhere else.
const counterName = (name) =>
  name.split(/(?<=[a-z])(?=[A-Z])/).map((word) => [word, html('wbr')]);

function counterTable(fabric, cable) {
  const { port, peer } = cable.counters;
  if (!port && !peer) return note('Its counters have not been read.');
  const value = (end, name) => {
    const isStuck = cable.saturated.some((each) => each.counter === name && each.seen_at === end);
    const reading = cable.counters[end]?.[name];
    if (reading === undefined) return '–';
    return html(reading ? 'b' : 'span', {}, number(reading), isStuck && ' (saturated)');
  };
  return html('div', { class: 'counters' },
    table(['Counter', endName(fabric, cable.port), endName(fabric, cable.peer)],
      Object.keys(port ?? peer)
        .map((name) => [counterName(name), value('port', name), value('peer', name)])));
}

const MODULE_ROWS = [['Vendor', 'vendor'], ['Part', 'part'], ['Serial', 'serial'],
  ['°C', 'celsius'], ['Receives, dBm', 'received_dbm'], ['Sends, dBm', 'sent_dbm']];
const BIT_ROWS = [['Raw bit error rate', 'raw'], ['After FEC', 'effective'],
  ['After all correction', 'symbol'], ['Uncorrectable blocks', 'uncorrectable_blocks']];

function moduleTable(fabric, cable) {
  const cell = (value) => [value ?? '–'].flat().join(' ');
  const rowsOf = (ends, rows) => rows
    .filter(([, key]) => (ends?.port?.[key] ?? ends?.peer?.[key]) !== undefined)
    .map(([label, key]) => [label, cell(ends.port?.[key]), cell(ends.peer?.[key])]);
  const rows = [...rowsOf(cable.modules, MODULE_ROWS), ...rowsOf(cable.bit_errors, BIT_ROWS)];
  return rows.length > 0 && html('div', { class: 'counters modules' },
    table(['Module', endName(fabric, cable.port), endName(fabric, cable.peer)], rows));
}

const readings = (fabric, cable) => [moduleTable(fabric, cable), counterTable(fabric, cable)];

export function cableView(feed, cable) {
  const { fabric } = feed;
  const ends = [cable.peer, cable.port];
  const onSwitch = ends.find((end) => fabric.switches.has(end.node_guid));
  const endRow = (label, end) => [label, [nodeLink(fabric, end), ` port ${end.num}`,
    end.lid > 0 && `, LID ${end.lid}`, html('br'), code(end.guid)]];
  return {
    kind: 'Cable',
    title: cableName(fabric, cable),
    badge: badge(conditionOfCable(feed, cable)),
    cables: [cable],
    body: () => facts([endRow('From', cable.port), endRow('To', cable.peer),
      ['Link', stateSince(feed, cable)], ['Rate', rate(cable)], silenceRow(feed, cable)]),
    appendix: () => readings(fabric, cable),
    question: onSwitch ? endKey(onSwitch) : ends.map((end) => end.guid).join(','),
    filter: ends.map((end) => (fabric.portAt(end) ? end.guid : endKey(end))).join(','),
  };
}

const cableLink = (fabric, port) => link(cableAddress(port), endName(fabric, port.peer));

function portFacts(feed, port) {
  const cable = feed.fabric.cableAt(port);
  const kernel = port.host_state === 'up' && !feed.seesAll ? 'unknown' : port.host_state;
  return facts([['Adapter', `${feed.fabric.deviceName(port)}, port ${port.num}`],
    cable && ['Cable', [cableLink(feed.fabric, port), `, ${rate(cable)}`]],
    ['Link', stateSince(feed, port)],
    port.state === 'up' && ['Kernel', KERNEL[kernel]],
    silenceRow(feed, port),
    ['Address', [`LID ${port.lid}, `, code(port.guid), html('br'), code(port.gid)]]]);
}

const worstFirst = (rows) => rows.sort((a, b) => rank(a.condition) - rank(b.condition));

function railTable(feed, ports) {
  const rails = worstFirst(ports.map((port) => ({ port, condition: conditionOfPort(feed, port) })));
  const silences = new Set(ports.map((port) => port.silence).filter(Boolean));
  return [table(['Adapter', '', 'Cabled to', 'LID'], rails.map(({ port, condition }) =>
    [endName(feed.fabric, port), badge(condition), cableLink(feed.fabric, port), port.lid])),
  [...silences].map((id) => note(silenceNote(feed, id)))];
}

// The host is an entry of /v1/hosts. Its ports are shown as the stream has them, which is sooner.
export function hostView(feed, host) {
  const { fabric } = feed;
  const ports = host.ports.map((port) => fabric.portAt(port) ?? port);
  const cables = ports.map((port) => fabric.cableAt(port)).filter(Boolean);
  const state = host.state === 'up' && !feed.seesAll ? 'unknown' : host.state;
  const guids = ports.map((port) => port.guid).join(',');
  return {
    kind: 'Host',
    title: host.name,
    badge: badge(HOST_SIGNS[state] ?? state, state),
    cables,
    body: () => (ports.length > 1 ? html('div', { class: 'rails' }, railTable(feed, ports)) :
      portFacts(feed, ports[0])),
    appendix: () => cables.length === 1 && readings(fabric, cables[0]),
    question: guids,
    filter: guids,
  };
}

export function switchView(feed, sw) {
  const { fabric } = feed;
  const plugged = fabric.cablesOf(sw)
    .map((cable, i) => ({ cable, end: { node_guid: sw.node_guid, num: i + 1 } }))
    .filter(({ cable }) => cable);
  const row = ({ cable, end, condition }) => {
    const far = farEnd(cable, end);
    return [link(cableAddress(end), `port ${end.num}`), badge(condition),
      [nodeLink(fabric, far), ` port ${far.num}`], rate(cable)];
  };
  const rows = () => worstFirst(plugged
    .map((each) => ({ ...each, condition: conditionOfCable(feed, each.cable) }))).map(row);
  return {
    kind: 'Switch',
    title: fabric.nameOf(sw),
    badge: badge(conditionOfSwitch(feed, sw)),
    sw,
    cables: plugged.map(({ cable }) => cable),
    body: () => [facts([['Name', sw.name], ['State', stateSince(feed, sw)],
      ['Address', [`LID ${sw.lid}, `, code(sw.node_guid)]],
      ['Ports', `${plugged.length} of ${sw.ports} are cabled`], silenceRow(feed, sw)]),
    html('div', { class: 'scroller' }, table([], rows()))],
    question: sw.node_guid,
    filter: `switch:${sw.node_guid}`,
  };
}
