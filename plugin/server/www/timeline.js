// The incidents of the last 30 days, the newest first: of the whole fabric, or of one subject.

import { Asker } from './asker.js';
import { html, note } from './dom.js';
import { pastIncident } from './incidents.js';
import { DAY, MINUTE, duration, number } from './words.js';

// It moves once a day, so that the same question has the same route.
export const historyStart = (feed) =>
  new Date((Math.floor(feed.now() / DAY) - 30) * DAY).toISOString();

// The server reads its whole journal for each answer, so it is left alone for most of the time.
export const journalAsker = (changed) => new Asker(changed, { rest: 5, ageMax: MINUTE });

export const waitingNote = (asker) => note(asker.problem || 'Reading the journal…');

export function spanNote(feed, asker) {
  if (!asker.answer) return waitingNote(asker);
  const gap = asker.answer.has_gap ? ', with some events missing' : '';
  return note(`known for ${duration(feed.now() - Date.parse(asker.answer.since))}${gap}`);
}

export function incidentList(incidents, older) {
  return [html('ol', { class: 'items past' }, incidents.map(pastIncident)),
    !incidents.length && note('There are none.'),
    older > 0 && note(`${number(older)} older; `, html('code', {}, 'ibherald log'), ' has them.')];
}

const LINES_SHOWN = 12;

export class Timeline {
  constructor(feed, changed) {
    Object.assign(this, { feed, asker: journalAsker(changed) });
  }

  content() {
    const { feed, asker } = this;
    if (feed.phase === 'live') {
      asker.follow(`v1/incidents?since=${historyStart(feed)}&limit=${LINES_SHOWN}`, feed.revision);
    }
    return [html('div', { class: 'heading' }, html('h2', {}, 'Recent incidents'),
      spanNote(feed, asker)),
    asker.answer && incidentList(asker.answer.incidents, asker.answer.count - LINES_SHOWN)];
  }
}
