// The cables that have failed most, as the server ranks them for "ibherald report".

import { cableAddress, cableName } from './addresses.js';
import { Asker } from './asker.js';
import { byId, html, link, note, table, update } from './dom.js';
import { DAY, MINUTE, SECOND, duration, number } from './words.js';

const SHOWN = 5;
const SPAN = 30 * DAY;
// The server reads its whole journal for this, so it is left alone for most of the time.
const REST = 10;

export class Worst {
  constructor(feed, changed) {
    Object.assign(this, { feed, report: new Asker(changed, REST), revision: -1, askedAt: 0 });
  }

  // The time down grows with no event.
  refresh(past) {
    const now = this.feed.now();
    if (!past.since || (past.revision === this.revision && now - this.askedAt < MINUTE)) return;
    Object.assign(this, { revision: past.revision, askedAt: now });
    this.report.ask(`v1/report?since=${new Date(now - SPAN).toISOString()}`);
  }

  draw(past) {
    if (this.feed.phase === 'live') this.refresh(past);
    const rows = this.report.answer?.cables.slice(0, SHOWN).map((cable) => [
      link(cableAddress(cable.peer), cableName(this.feed.fabric, cable)),
      number(cable.outages + cable.flaps + cable.error_alarms),
      cable.outages ? duration(cable.seconds_down * SECOND) : '–',
      cable.errors ? number(cable.errors) : '–']);
    update(byId('worst'), html('div', { class: 'heading' }, html('h2', {}, 'Worst cables'),
      note(rows ? 'up to 30 days' : 'Reading the journal…')),
    rows?.length ? table(['Cable', 'Faults', 'Down', 'Errors'], rows) :
      rows && note('None has failed.'));
  }
}
