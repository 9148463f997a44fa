// Shows the answer of /v1/why, which is that of "ibherald why".

import { sign } from './conditions.js';
import { html, note } from './dom.js';
import { faultItem, sentence } from './incidents.js';
import { SECOND, number, offsetName, utcOffset } from './words.js';

const LINES_SHOWN = 8;
const SIGNS = { healthy: 'up', unknown: 'unknown', congested: 'degraded' };

const banner = (condition, word, text) =>
  html('div', { class: `finding ${condition}` }, sign(condition), html('b', {}, word),
    html('p', {}, text));

function section(label, entries, item) {
  const more = entries.length - LINES_SHOWN;
  return entries.length > 0 && html('div', { 'data-key': label }, html('h3', {}, label),
    html('ul', { class: 'lines' }, entries.slice(0, LINES_SHOWN).map(item)),
    more > 0 && note(`And ${number(more)} more.`));
}

const faultLine = (fault) => faultItem(fault, sign(fault.sign), sentence(fault.text));
const plainLine = ({ text }) => html('li', { class: 'note' }, sentence(text));

function zoneNote(status) {
  const offset = status.utc_offset_seconds * SECOND;
  return offset !== utcOffset(Date.now()) &&
    note(`The times in this answer are the server’s, in ${offsetName(offset)}.`);
}

export function verdictOf(feed, { answer, problem }) {
  if (feed.phase !== 'live' || !feed.status) {
    return banner('unknown', 'unknown', 'The server cannot be asked now.');
  }
  // The next answer will say that the view is lost.
  const isOutdated = answer?.verdict === 'healthy' && !answer.at && !feed.seesAll;
  if (!answer || isOutdated) return banner('unknown', problem ? 'no answer' : 'asking…', problem);
  const [first, ...others] = answer.faults;
  const said = [answer, ...answer.notes];
  return [banner(SIGNS[answer.verdict] ?? first.sign, answer.verdict, sentence(answer.text)),
    section('Also', [...others, ...answer.also], faultLine),
    section('Congestion', answer.congestion.slice(first ? 0 : 1), plainLine),
    section('Nearby', answer.nearby, faultLine),
    section('Not known', answer.unknown, plainLine),
    section('Not checked',
      answer.unchecked.filter(({ text }) => !said.some((line) => line.text.includes(text))),
      plainLine),
    html('ul', { 'data-key': 'notes' }, answer.notes.map(plainLine)),
    zoneNote(feed.status)];
}
