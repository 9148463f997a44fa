// The top of the page: whether the fabric is well, who says so, and the open incidents.

import { sign } from './conditions.js';
import { byId, html, note, update } from './dom.js';
import { openIncident, sentence } from './incidents.js';
import { clockTime, count, number, zoneName } from './words.js';

function census(fabric) {
  const switches = count(fabric.switches.size, 'switch', 'switches');
  const cables = count(fabric.cables.size, 'cable');
  return `Watching ${count(fabric.ports.size, 'host port')}, ${switches} and ${cables}.`;
}

// The server's summary, unless the page cannot vouch that it is of now.
function summaryOf(feed) {
  const unknown = (headline, text = '') => ({ sign: 'unknown', headline, text });
  if (feed.phase === 'locked') return unknown('A token is needed');
  if (feed.phase === 'lost') {
    const since = feed.heardAt ? ` since ${clockTime(feed.heardAt)}` : '';
    return unknown('The server is lost', `${feed.problem} Nothing has been heard${since}, ` +
      'so nothing here is known to be well. This page keeps trying.');
  }
  if (feed.phase === 'connecting' || !feed.status || !feed.incidents.answer) {
    return unknown('Connecting…', feed.incidents.problem);
  }
  const { summary } = feed.incidents.answer;
  return { ...summary, text: summary.text ? `${summary.text}.` : census(feed.fabric) };
}

function engineFacts({ status, viewLost }) {
  const isBlind = !status || ['isolated', 'stalled', 'starting'].includes(viewLost?.reason);
  const master = status?.master_missing ? 'does not answer' : 'answers';
  const fact = (name, value) => html('div', {}, html('span', {}, name), html('b', {}, value));
  return [fact('This server', status?.role ?? 'unknown'),
    fact('Master', isBlind ? 'unknown' : master), fact('Times in', zoneName())];
}

function drawIncidents(feed) {
  const { incidents = [], warnings = [], count: total = 0 } = feed.lastIncidents ?? {};
  const more = total - incidents.length;
  byId('incidents').hidden = !incidents.length && !warnings.length;
  update(byId('incidents'),
    html('h2', {}, feed.phase === 'live' ? 'Open incidents' : 'Incidents, as last heard'),
    html('div', {}, warnings.map((warning) => note(html('b', {}, 'Warning: '), sentence(warning)))),
    html('ol', { class: 'items' }, incidents.map((incident) => openIncident(feed, incident))),
    more > 0 && html('button', { id: 'more' }, `Show more (${number(more)} left)`));
}

export function drawAnswer(feed) {
  const summary = summaryOf(feed);
  document.title = `${summary.headline} – ibherald`;
  byId('answer').className = summary.sign;
  update(byId('verdict'), sign(summary.sign), html('h1', {}, summary.headline),
    html('p', {}, summary.text));
  update(byId('engine'), engineFacts(feed));
  drawIncidents(feed);
}
