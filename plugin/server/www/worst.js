// The cables that have failed most, as the server ranks them for "ibherald report".

import { cableAddress, cableName } from './addresses.js';
import { html, link, note, table } from './dom.js';
import { historyStart, journalAsker, waitingNote } from './timeline.js';
import { SECOND, duration, number } from './words.js';

const SHOWN = 5;

const isInPlace = (cable) => !cable.problems.includes('replaced');

export class Worst {
  constructor(feed, changed) {
    Object.assign(this, { feed, asker: journalAsker(changed) });
  }

  content() {
    const { feed, asker } = this;
    if (feed.phase === 'live') asker.follow(`v1/report?since=${historyStart(feed)}`, feed.revision);
    const rows = asker.answer?.cables.filter(isInPlace).slice(0, SHOWN).map((cable) => [
      link(cableAddress(cable.peer), cableName(feed.fabric, cable)),
      number(cable.outages + cable.flaps + cable.error_alarms),
      cable.outages ? duration(cable.seconds_down * SECOND) : '–',
      cable.errors ? number(cable.errors) : '–']);
    return [html('div', { class: 'heading' }, html('h2', {}, 'Worst cables'),
      rows ? note('up to 30 days') : waitingNote(asker)),
    rows?.length ? table(['Cable', 'Faults', 'Down', 'Errors'], rows) :
      rows && note('None that is in place has failed.')];
  }
}
