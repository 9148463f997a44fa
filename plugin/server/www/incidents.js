// One line of a list of incidents. The server has folded, ranked and worded them.

import { faultAddress } from './addresses.js';
import { sign } from './conditions.js';
import { html, link } from './dom.js';
import { capital, clockTime, duration } from './words.js';

// A sentence may begin with a host's name, whose letters must stay as they are.
export const sentence = (text) => (/^(the|no|its?|switch|since|at|until) /.test(text) ?
  capital(text) : text);

// What the text says beyond the title.
function detail({ title, text }) {
  const repeats = text.toLowerCase().startsWith(title.toLowerCase());
  const rest = repeats ? text.slice(title.length).replace(/^[:;,] /, '') : text;
  return rest && html('span', {}, sentence(rest));
}

export function silenceNote(feed, id) {
  const silence = feed.silences.find((each) => each.id === id);
  if (!silence) return 'Silenced';
  return `Silenced until ${clockTime(Date.parse(silence.until))}: ${silence.reason}`;
}

export function faultItem(fault, ...parts) {
  const address = faultAddress(fault);
  return html('li', { 'data-key': fault.id },
    address ? link(address, parts) : html('div', {}, parts));
}

export function openIncident(feed, incident) {
  const age = incident.from ? duration(feed.now() - Date.parse(incident.from)) : 'long';
  return faultItem(incident, sign(incident.silence ? 'silenced' : incident.sign),
    html('b', {}, incident.title), html('time', { datetime: incident.from ?? undefined }, age),
    detail(incident), incident.also.map(({ text }) => html('span', {}, sentence(text))),
    incident.silence && html('span', {}, silenceNote(feed, incident.silence)));
}

// Says from when, and for how long.
export function spanText({ from, until }) {
  const [began, ended] = [Date.parse(from), Date.parse(until)];
  if (!from) return until ? `until ${clockTime(ended)}` : 'since before the journal';
  if (!until) return `since ${clockTime(began)}`;
  return began === ended ? clockTime(began) : `${clockTime(began)}, for ${duration(ended - began)}`;
}

export const pastIncident = (incident) =>
  faultItem(incident, sign(incident.sign), html('b', {}, incident.title),
    html('time', { datetime: incident.from ?? undefined }, spanText(incident)),
    detail(incident));
