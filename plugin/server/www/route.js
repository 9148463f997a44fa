// Shows the answer of /v1/path, which is that of "ibherald path".

import { cableAddress, endName, switchAddress } from './addresses.js';
import { badge } from './conditions.js';
import { html, link, note } from './dom.js';
import { sentence } from './incidents.js';
import { duration, rate } from './words.js';

const SIGNS = { true: ['up', 'works'], false: ['down', 'broken'], null: ['unknown', 'unknown'] };

const exitOf = (hop) => ({ node_guid: hop.node_guid, num: hop.out });

function cableStep(end, cable) {
  const problems = cable?.problems.join(', ');
  return cable && html('li', { class: `step ${problems ? 'troubled' : ''}` },
    link(cableAddress(end), rate(cable)), problems && html('b', {}, ` ${problems}`));
}

function pathView(feed, path) {
  const { fabric } = feed;
  const node = (...content) => html('li', { class: 'node' }, content);
  const steps = path.hops.flatMap((hop) => [
    node(link(switchAddress(hop), fabric.nameOf(hop)), ` in ${hop.in}, out ${hop.out ?? 'none'}`),
    cableStep(exitOf(hop), hop.cable)]);
  const facts = [path.narrowest && `Narrowest: ${rate(path.narrowest)}.`,
    path.partitions && `Shared partitions: ${path.partitions.join(', ') || 'none'}.`,
    path.read_at && `Read ${duration(Math.max(feed.now() - Date.parse(path.read_at), 0))} ago.`];
  return html('div', { class: 'route' },
    html('div', { class: 'heading' },
      html('h3', {}, `${endName(fabric, path.from)} to ${endName(fabric, path.to)}`),
      badge(...SIGNS[path.works])),
    path.problem && note(sentence(path.problem)),
    html('ol', {}, node(endName(fabric, path.from)), cableStep(path.from, path.cable), steps,
      path.works && node(endName(fabric, path.to))),
    note(facts.filter(Boolean).join(' ')));
}

// With an LMC a port has many LIDs, of which only the first and the broken ones are shown.
const shownOf = (answer) => answer.paths.filter((path) => !path.works || path.lid === path.to.lid);

export function routeCables(fabric, answer) {
  return shownOf(answer).flatMap((path) => [path.from, ...path.hops.map(exitOf)])
    .map((end) => fabric.cableAt(end)).filter(Boolean);
}

export function routesView(feed, answer) {
  const paths = shownOf(answer).sort((a, b) => Boolean(a.works) - Boolean(b.works));
  return [html('h3', {}, 'The routes between them, as they are now'),
    answer.adaptive && note('Routing is adaptive, so a packet may take any path that is as short.'),
    html('div', { class: 'scroller' }, paths.map((path) => pathView(feed, path)))];
}
