// What is shown of one host, switch or cable, or of a search that found several.
// Each view has a title, a body, the cables to draw, and for its history a filter and a test.

import {
  cableAddress, cableName, endName, hostAddress, nodeLink, switchAddress,
} from './addresses.js';
import { silenceNote } from './answer.js';
import {
  badge, conditionOfCable, conditionOfPort, conditionOfSwitch, rank, sign, worstOf,
} from './conditions.js';
import { html, link, note, table } from './dom.js';
import { endKey, farEnd } from './fabric.js';
import { explainProblem } from './incidents.js';
import { clockTime, count, duration, number, rate } from './words.js';

const RESULTS_SHOWN = 200;
const RESULTS_DRAWN = 16;
const KERNEL = { up: 'answers', down: 'does not answer', unknown: 'is not known to answer' };

const code = (text) => html('code', {}, text);
const heading = (text) => html('h3', {}, text);
const facts = (rows) => html('div', { class: 'facts' }, table([], rows));

// Its state is the server's last word, which is not passed on as "up" while the view is lost.
function stateSince(feed, { state, since }) {
  if (state === 'up' && !feed.seesAll) return 'unknown';
  const time = Date.parse(since);
  return `${state} since ${clockTime(time)} (${duration(feed.now() - time)})`;
}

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
    table(['Counter', fabric.nameOf(cable.port), fabric.nameOf(cable.peer)],
      Object.keys(port ?? peer).map((name) => [name, value('port', name), value('peer', name)])));
}

function problemRows(feed, cable) {
  const explain = (problem) => html('b', {}, explainProblem(feed.fabric, cable, problem));
  return [...cable.problems.map((problem) => ['Problem', explain(problem)]),
    cable.silence && ['Planned', silenceNote(feed, cable.silence)]];
}

function cableRows(feed, cable) {
  const end = (e) => [nodeLink(feed.fabric, e), ` port ${e.num}`, e.lid > 0 && `, LID ${e.lid}`,
    html('br'), code(e.guid)];
  return [['From', end(cable.port)], ['To', end(cable.peer)], ['Link', stateSince(feed, cable)],
    ['Rate', rate(cable)], ...problemRows(feed, cable)];
}

const isAt = (event, keys) => [event.port, event.peer].some((end) => end && keys.has(endKey(end)));

function cableView(feed, cable) {
  const ends = [cable.port, cable.peer];
  const keys = new Set(ends.map(endKey));
  return {
    kind: 'Cable',
    title: cableName(feed.fabric, cable),
    condition: conditionOfCable(feed, cable),
    cables: [cable],
    body: () => facts(cableRows(feed, cable)),
    appendix: () => counterTable(feed.fabric, cable),
    filter: ends.map((end) => (feed.fabric.portAt(end) ? end.guid : endKey(end))).join(','),
    concerns: (event) => isAt(event, keys) ||
      (cable.trunk && ends.some((end) => end.node_guid === event.switch?.node_guid)),
  };
}

function portFacts(feed, port) {
  const cable = feed.fabric.cableAt(port);
  const far = cable && farEnd(cable, port);
  const kernel = port.host_state === 'up' && !feed.seesAll ? 'unknown' : port.host_state;
  return [heading([sign(conditionOfPort(feed, port)), ` ${port.name}, port ${port.num}`]), facts([
    far && ['Cable', [link(cableAddress(port), endName(feed.fabric, far)), `, ${rate(cable)}`]],
    ['Link', stateSince(feed, port)],
    port.state === 'up' && ['Kernel', KERNEL[kernel]],
    ...(cable ? problemRows(feed, cable) : []),
    ['Address', [`LID ${port.lid}, `, code(port.guid), html('br'), code(port.gid)]]])];
}

function hostView(feed, ports) {
  const { fabric } = feed;
  const cables = ports.map((port) => fabric.cableAt(port)).filter(Boolean);
  const keys = new Set(ports.map(endKey));
  return {
    kind: 'Host',
    title: fabric.nameOf(ports[0]),
    condition: worstOf(ports.map((port) => conditionOfPort(feed, port))),
    cables,
    body: () => ports.map((port) => portFacts(feed, port)),
    appendix: () => cables.map((cable) => counterTable(fabric, cable)),
    filter: ports.map((port) => port.guid).join(','),
    concerns: (event) => isAt(event, keys),
  };
}

function switchView(feed, sw) {
  const { fabric } = feed;
  const plugged = fabric.cablesOf(sw)
    .map((cable, i) => ({ cable, end: { node_guid: sw.node_guid, num: i + 1 } }))
    .filter(({ cable }) => cable);
  const row = ({ cable, end, condition }) => {
    const far = farEnd(cable, end);
    return [link(cableAddress(end), `port ${end.num}`), badge(condition),
      [nodeLink(fabric, far), ` port ${far.num}`], rate(cable)];
  };
  const rows = () => plugged
    .map((each) => ({ ...each, condition: conditionOfCable(feed, each.cable) }))
    .sort((a, b) => rank(a.condition) - rank(b.condition)).map(row);
  return {
    kind: 'Switch',
    title: fabric.nameOf(sw),
    condition: conditionOfSwitch(feed, sw),
    sw,
    cables: plugged.map(({ cable }) => cable),
    body: () => [facts([['Name', sw.name], ['State', stateSince(feed, sw)],
      ['Address', [`LID ${sw.lid}, `, code(sw.node_guid)]],
      ['Ports', `${plugged.length} of ${sw.ports} are cabled`],
      sw.silence && ['Planned', silenceNote(feed, sw.silence)]]),
    html('div', { class: 'scroller' }, table([], rows()))],
    filter: `switch:${sw.node_guid}`,
    concerns: (event) => [event.switch, event.port, event.peer]
      .some((node) => node?.node_guid === sw.node_guid),
  };
}

export function viewOf(feed, { port, sw, end }) {
  if (sw) return switchView(feed, sw);
  return end ? cableView(feed, feed.fabric.cableAt(end)) :
    hostView(feed, feed.fabric.portsOfHost(port));
}

export function addressOf({ port, sw, end }) {
  if (sw) return switchAddress(sw);
  return end ? cableAddress(end) : hostAddress(port);
}

export function resultsView(feed, text, { found, taken, remarks }) {
  const views = found.slice(0, RESULTS_SHOWN).map((target) => ({ target, ...viewOf(feed, target) }))
    .sort((a, b) => rank(a.condition) - rank(b.condition));
  const place = ({ kind, cables }) =>
    (kind === 'Host' && cables.length ? endName(feed.fabric, cables[0].peer) : kind);
  const row = (view) =>
    [link(addressOf(view.target), view.title), badge(view.condition), place(view)];
  return {
    kind: 'Search',
    title: found.length ? count(found.length, 'match', 'matches') : 'Nothing on the fabric matches',
    cables: views.filter((view) => !view.sw).slice(0, RESULTS_DRAWN).flatMap((view) => view.cables),
    body: () => [note(code(text.slice(0, 300))),
      taken.length > 0 && note(`Taken from the line: ${taken.join(', ')}.`),
      remarks.map((remark) => note(remark)),
      html('div', { class: 'scroller' }, table([], views.map(row))),
      found.length > RESULTS_SHOWN && note(`Only the first ${RESULTS_SHOWN} are shown.`)],
  };
}
