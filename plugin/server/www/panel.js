// The panel that shows what the address names, with its history.

import { readAddress } from './addresses.js';
import { badge } from './conditions.js';
import { resultsView, viewOf } from './details.js';
import { byId, html, update } from './dom.js';
import { Past } from './past.js';
import { plot } from './plot.js';
import { search } from './search.js';
import { beginningOf, eventList, spanNote } from './timeline.js';

const isOfEngine = (event) => /^(sm|view)\./.test(event.type);

export class Panel {
  constructor(feed, past, changed) {
    Object.assign(this, { feed, past, changed, view: null, result: null, ownPast: null });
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

  history(view, past) {
    const events = past.events.filter((event) => isOfEngine(event) || view.concerns(event));
    const own = events.filter((event) => !isOfEngine(event));
    return [html('div', { class: 'heading' }, html('h3', {}, 'History'), spanNote(this.feed, past)),
      past.since && plot(events, beginningOf(past), this.feed.now()), eventList(own)];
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
