// The top of the page: whether the fabric is well, who says so, and the open incidents.

import { sign } from './conditions.js';
import { byId, html, link, note, update } from './dom.js';
import { KINDS, findIncidents } from './incidents.js';
import { capital, clockTime, count, duration, number } from './words.js';

const INCIDENTS_AT_FIRST = 7;
const INCIDENTS_MORE = 100;
let incidentsShown = INCIDENTS_AT_FIRST;

const WHY_LOST = {
  starting: 'The engine has only just started.',
  isolated: 'The server’s own link is down.',
  switch_not_responding: 'A switch does not answer.',
  hosts_silent: 'So many hosts have fallen silent that they cannot be judged.',
  cut_off: 'No path leads from this server to most of the fabric.',
  no_route: 'A forwarding table has a broken route.',
  no_prober: 'The prober is not running.',
  stalled: 'The engine stands still.',
};

export function showMoreIncidents() {
  incidentsShown += INCIDENTS_MORE;
}

function census(fabric) {
  const switches = count(fabric.switches.size, 'switch', 'switches');
  const cables = count(fabric.cables.size, 'cable');
  return `${count(fabric.ports.size, 'host port')}, ${switches} and ${cables}`;
}

function tally(incidents) {
  return Object.entries(KINDS).flatMap(([kind, [, one, several]]) => {
    const some = incidents.filter((incident) => incident.kind === kind);
    const victims = some.reduce((sum, incident) => sum + incident.victims.length, 0);
    if (!some.length) return [];
    return count(some.length, one, several) +
      (victims ? `, with ${count(victims, 'host port')}` : '');
  });
}

// A hidden tab has only the status to make its title from.
function verdictFromStatus(status) {
  if (!status || status.view_lost) return ['unknown', 'The view is lost', ''];
  if (status.incidents.critical || status.incidents.warning) {
    return ['down', 'Something is wrong', ''];
  }
  if (status.hosts_unheard) return ['unknown', 'No fault is known', ''];
  return status.warnings.length ? ['degraded', 'There is a warning', ''] : ['up', 'All well', ''];
}

// Gives the condition, the headline and a sentence.
function verdict(feed, incidents) {
  if (feed.phase === 'paused') return verdictFromStatus(feed.status);
  if (feed.phase === 'locked') return ['unknown', 'A token is needed', ''];
  if (feed.phase === 'lost') {
    return ['unknown', 'The server is lost', `${feed.problem} Nothing has been heard since ` +
      `${clockTime(feed.lostAt)}, so nothing here is known to be well. This page keeps trying.`];
  }
  if (feed.phase !== 'live' || !feed.status || !feed.faults.answer) {
    return ['unknown', 'Connecting…', ''];
  }
  if (feed.viewLost) {
    return ['unknown', 'The view is lost', `${WHY_LOST[feed.viewLost.reason] ?? ''} ` +
      'Nothing is shown as well until it is back.'];
  }
  const open = incidents.filter((incident) => !incident.silence);
  const [worst, ...others] = tally(open);
  const all = `Watching ${census(feed.fabric)}.`;
  if (worst) return [KINDS[open[0].kind][0], worst, others.length ? `${others.join(' · ')}.` : all];
  if (feed.status.master_missing) return ['down', 'No master answers', all];
  const unknown = [...feed.fabric.ports.values()].filter((port) => port.state === 'unknown');
  if (unknown.length) return ['unknown', `${count(unknown.length, 'port')} cannot be seen`, all];
  if (feed.status.hosts_unheard) {
    return ['unknown', 'No fault is known', `The kernel of ${count(feed.status.hosts_unheard,
      'host')} has not answered a probe, so a crash would not show. ${all}`];
  }
  if (feed.status.warnings.length) return ['degraded', 'No fault, but a warning', all];
  if (incidents.length) return ['silenced', 'All well, but for planned work', all];
  return ['up', 'All well', all];
}

function engineFacts({ status, viewLost }) {
  const isBlind = !status || ['isolated', 'stalled', 'starting'].includes(viewLost?.reason);
  const master = status?.master_missing ? 'does not answer' : 'answers';
  const fact = (name, value) => html('div', {}, html('span', {}, name), html('b', {}, value));
  return [fact('This server', status?.role ?? 'unknown'),
    fact('Master', isBlind ? 'unknown' : master)];
}

export function silenceNote(feed, id) {
  const silence = feed.silences.find((each) => each.id === id);
  if (!silence) return 'Silenced';
  return `Silenced until ${clockTime(Date.parse(silence.until))}: ${silence.reason}`;
}

function incidentItem(feed, incident) {
  const [title, detail] = incident.describe();
  const condition = incident.silence ? 'silenced' : KINDS[incident.kind][0];
  return html('li', {}, link(incident.address, sign(condition), html('b', {}, title),
    html('time', {}, incident.since ? duration(feed.now() - incident.since) : 'long'),
    html('span', {}, detail, incident.silence && `. ${silenceNote(feed, incident.silence)}`)));
}

function drawIncidents(feed, incidents) {
  const warnings = feed.status?.warnings ?? [];
  const more = incidents.length - incidentsShown;
  if (incidents.length <= INCIDENTS_AT_FIRST) incidentsShown = INCIDENTS_AT_FIRST;
  byId('incidents').hidden = !incidents.length && !warnings.length;
  update(byId('incidents'),
    html('h2', {}, feed.phase === 'live' ? 'Open incidents' : 'Incidents, as last heard'),
    html('div', {}, warnings.map((warning) => note(html('b', {}, 'Warning: '), capital(warning)))),
    html('ol', { class: 'items' }, incidents.slice(0, incidentsShown)
      .map((i) => incidentItem(feed, i))),
    more > 0 && html('button', { id: 'more' }, `Show more (${number(more)} left)`));
}

export function drawAnswer(feed) {
  const incidents = findIncidents(feed.fabric, feed.faults.answer?.faults ?? []);
  const [condition, headline, sentence] = verdict(feed, incidents);
  document.title = `${headline} – ibherald`;
  byId('answer').className = condition;
  update(byId('verdict'), sign(condition), html('h1', {}, headline), html('p', {}, sentence));
  update(byId('engine'), engineFacts(feed));
  drawIncidents(feed, incidents);
}
