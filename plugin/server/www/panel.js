// The panel of what the address names: the verdict, then the subject, then its history.

import { readAddress } from './addresses.js';
import { Asker } from './asker.js';
import { cableView, hostView, switchView } from './details.js';
import { byId, html, note, update } from './dom.js';
import { plot } from './plot.js';
import { resultsView } from './results.js';
import { routeCables, routesView } from './route.js';
import { historyStart, incidentList, journalAsker, spanNote } from './timeline.js';
import { verdictOf } from './verdict.js';
import { SECOND } from './words.js';

const TEXT_SHOWN = 300;
const BARS_MAX = 400;
const LINES_SHOWN = 10;

const pending = (title) => ({ kind: 'Search', title, cables: [], body: () => null });

export class Panel {
  constructor(feed, traffic, changed) {
    this.feed = feed;
    this.traffic = traffic;
    this.view = null;
    this.why = new Asker(changed, { rest: 3, ageMax: 10 * SECOND });
    this.namedHost = new Asker(changed, { rest: 1, ageMax: 2 * SECOND });
    this.foundHost = new Asker(changed, { rest: 1, ageMax: 2 * SECOND });
    this.route = new Asker(changed, { rest: 3, ageMax: 5 * SECOND });
    this.history = journalAsker(changed);
  }

  // What was answered may be outdated, as the page has not followed the server all the time.
  forget() {
    [this.why, this.namedHost, this.foundHost, this.route, this.history]
      .forEach((asker) => asker.forget());
  }

  follow(asker, route) {
    if (this.feed.phase === 'live') asker.follow(route, this.feed.revision);
    return asker.route === route ? asker.answer : null;
  }

  // Gives undefined while the server is being asked, and null if it has no such host.
  hostViewOf(asker, guid) {
    const answer = this.follow(asker, `v1/hosts?guid=${guid}`);
    if (!answer) return asker.problem ? null : undefined;
    return answer.hosts.length ? hostView(this.feed, answer.hosts[0]) : null;
  }

  // A switch, or with a number the cable in that port of a switch or an adapter.
  placeViewOf(end) {
    const { fabric } = this.feed;
    const found = end.num ? fabric.cableAt(end) : fabric.switches.get(end.node_guid);
    return found ? (end.num ? cableView : switchView)(this.feed, found) : null;
  }

  // An address that the page has made needs no search, as long as its subject is there.
  viewOfAddress({ view, text }) {
    const [, guid, num] = /^(0x[0-9a-f]{16})(?::(\d+))?$/.exec(text) ?? [];
    if (!guid || view === 'search') return null;
    if (view === 'host') return this.hostViewOf(this.namedHost, guid);
    return this.placeViewOf({ node_guid: guid, num });
  }

  viewOfAnswer(text, answer) {
    if (!answer) return pending(this.why.problem ? 'No answer' : 'Asking…');
    const { ports, switches } = answer;
    const isOneHost = !switches.length && ports.length > 0 && ports.at(-1).machine === 0;
    let view = null;
    if (isOneHost) view = this.hostViewOf(this.foundHost, ports[0].guid);
    else if (!ports.length && switches.length === 1) view = this.placeViewOf(switches[0]);
    if (view === undefined) return pending('Asking…');
    return view ?? this.withRoutes(resultsView(this.feed, text, answer), ports);
  }

  // A search for just two hosts also shows the routes between them.
  withRoutes(view, ports) {
    if (ports.at(-1)?.machine !== 1) return view;
    const [from, to] = [0, 1].map((machine) =>
      ports.filter((port) => port.machine === machine).map((port) => port.guid).join(','));
    const answer = this.follow(this.route, `v1/path?from=${from}&to=${to}`);
    if (!answer) return view;
    const cables = new Set([...view.cables, ...routeCables(this.feed.fabric, answer)]);
    return { ...view, cables: [...cables], appendix: () => routesView(this.feed, answer) };
  }

  ask(question, { word, time }) {
    const when = word ? `&${word}=${encodeURIComponent(time)}` : '';
    return this.follow(this.why, `v1/why?q=${encodeURIComponent(question.toWellFormed())}${when}`);
  }

  // Makes the view of what the address names. Gives what the picture should show as selected.
  select() {
    const address = readAddress(location.hash);
    const named = address && this.viewOfAddress(address);
    this.address = address;
    this.searched = named === null ? address.text : '';
    if (named === undefined) this.why.forget();
    if (!address) {
      this.view = null;
    } else if (named === null) {
      this.view = this.viewOfAnswer(address.text, this.ask(address.text, address));
    } else {
      this.view = named ?? pending('Asking…');
      if (named) this.ask(named.question, address);
    }
    return this.view ?? { cables: [] };
  }

  historyOf(view) {
    const answer = this.follow(this.history, `v1/incidents?since=${historyStart(this.feed)}` +
      `&limit=${BARS_MAX}&peer=${encodeURIComponent(view.filter)}`);
    const heading = html('div', { class: 'heading' }, html('h3', {}, 'History'),
      spanNote(this.feed, this.history));
    if (!answer) return heading;
    // Of the engine's own faults, only a time that was not watched bears on every subject.
    const incidents = answer.incidents.filter(({ sm, sign }) => !sm || sign === 'unknown');
    const isCut = answer.count > BARS_MAX;
    const beginning = Date.parse((isCut && answer.incidents.at(-1).from) || answer.since);
    const older = incidents.length - LINES_SHOWN + answer.count - answer.incidents.length;
    return [heading, plot(incidents, view, beginning, this.feed.now()),
      incidentList(incidents.slice(0, LINES_SHOWN), older)];
  }

  draw() {
    const { view, searched } = this;
    byId('details').hidden = !view;
    if (!view) return;
    const isPast = Boolean(this.why.answer?.at);
    const isPlain = !searched || searched.toLowerCase() === view.title.toLowerCase();
    update(byId('subject'), html('p', { class: 'kind' }, view.kind), html('h2', {}, view.title),
      !isPlain && note(html('code', {}, searched.slice(0, TEXT_SHOWN))));
    update(byId('why'), verdictOf(this.feed, this.why));
    update(byId('facts'),
      html('div', {}, view.badge &&
        html('div', { class: 'heading' }, html('h3', {}, isPast ? 'As it is now' : 'Now'),
          view.badge)),
      html('div', {}, view.body()),
      html('div', {}, this.traffic.viewOf(view)),
      html('div', {}, view.filter && this.historyOf(view)),
      html('div', {}, view.appendix?.()));
  }
}
