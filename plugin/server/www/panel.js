// The panel that shows what the address names, with its history.

import { readAddress } from './addresses.js';
import { Asker } from './asker.js';
import { badge } from './conditions.js';
import { resultsView, viewOf } from './details.js';
import { byId, html, update } from './dom.js';
import { Past } from './past.js';
import { plot } from './plot.js';
import { search } from './search.js';
import { beginningOf, eventList, spanNote } from './timeline.js';

// The server reads its whole journal for a plot.
const REST = 3;

const isOfEngine = (event) => /^(sm|view)\./.test(event.type);

export class Panel {
  constructor(feed, past, changed) {
    Object.assign(this, { feed, past, changed, view: null, result: null, ownPast: null });
    this.record = { filter: null };
  }

  // Has the address looked up again, as it or the fabric's shape has changed.
  reset() {
    this.result = null;
  }

  take(event) {
    this.ownPast?.add(event);
  }

  // Makes the view of what the address names. Gives what the picture should show as selected.
  select() {
    const { fabric } = this.feed;
    const address = readAddress(location.hash);
    this.view = null;
    if (!address || !fabric.ports.size) return { cables: [] };
    if (!this.result || fabric.hasNewShape) this.result = search(fabric, address.text);
    // An entry is replaced on each change, so those that were found are looked up again.
    const found = this.result.found.map(({ port, sw, end }) =>
      ({ end, port: port && fabric.portAt(port), sw: sw && fabric.switches.get(sw.node_guid) }))
      .filter(({ port, sw, end }) => port || sw || (end && fabric.cableAt(end)));
    const { taken, remarks } = this.result;
    const isPlain = found.length === 1 && !taken.length && !remarks.length;
    this.view = isPlain ? viewOf(this.feed, found[0]) :
      resultsView(this.feed, address.text, { found, taken, remarks });
    return this.view;
  }

  // When the whole fabric's events are too many to go far back, this subject's are asked for.
  pastOf(view) {
    const filter = this.past.since && !this.past.isWhole ? view?.filter : undefined;
    if (filter !== this.ownPast?.filter) {
      this.ownPast?.stop();
      this.ownPast = filter ? new Past(this.changed, filter) : null;
      this.ownPast?.load(this.feed.now());
    }
    return this.ownPast?.since ? this.ownPast : this.past;
  }

  // Gives the faults of the view, or nothing while they are being asked for.
  faultsOf(view, since, eventCount) {
    if (this.record.filter !== view.filter) {
      this.record = { filter: view.filter, asker: new Asker(this.changed, REST) };
    }
    if (this.record.eventCount !== eventCount) {
      this.record.eventCount = eventCount;
      this.record.asker.ask(`v1/faults?since=${new Date(since).toISOString()}` +
        `&peer=${encodeURIComponent(view.filter)}`);
    }
    return this.record.asker.answer?.faults
      .filter((fault) => isOfEngine(fault) || fault.host || view.concerns(fault));
  }

  history(view, past) {
    const events = past.events.filter((event) => isOfEngine(event) || view.concerns(event));
    const faults = past.since && this.faultsOf(view, past.since, events.length);
    return [html('div', { class: 'heading' }, html('h3', {}, 'History'), spanNote(this.feed, past)),
      faults && plot(faults, beginningOf(past), this.feed.now()),
      eventList(events.filter((event) => !isOfEngine(event)))];
  }

  draw() {
    const { view } = this;
    const past = this.pastOf(view);
    byId('details').hidden = !view;
    if (!view) return;
    update(byId('details'),
      html('div', { class: 'heading' }, html('p', { class: 'kind' }, view.kind),
        html('a', { href: '#/', class: 'close' }, 'Close')),
      html('div', { class: 'heading' }, html('h2', {}, view.title),
        view.condition && badge(view.condition)),
      html('div', {}, view.body()),
      view.concerns && html('div', {}, this.history(view, past)),
      html('div', {}, view.appendix?.()));
  }
}
