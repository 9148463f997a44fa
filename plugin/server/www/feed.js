// Follows the server, and knows how far what it has said can be trusted.

import { Asker } from './asker.js';
import { Fabric } from './fabric.js';
import { Refusal, get, isEvent, readStream } from './server.js';
import { SECOND } from './words.js';

const RETRY_TIME = SECOND;
const STATUS_INTERVAL = 2 * SECOND;
// Three heartbeats.
const SILENCE_MAX = 6 * SECOND;
// The status may be a moment behind an event.
const STATUS_LAG = SECOND / 2;
const INCIDENTS_AT_FIRST = 7;
const INCIDENTS_MORE = 100;
const INCIDENTS_MAX = 10000;

export class Feed {
  // The listener has changed(), and synced() for when the page follows the server anew.
  constructor(listener) {
    this.listener = listener;
    this.fabric = new Fabric();
    this.phase = 'connecting'; // or live, resuming, lost, locked (for want of a token) or paused
    this.problem = '';
    this.heardAt = 0;
    this.events = { count: 0, lastAt: 0 };
    this.changes = 0; // grows with each frame and status, as the headline may change with those
    this.status = null;
    this.silences = [];
    this.incidents = new Asker(() => this.takeIncidents(), { rest: 1, ageMax: Infinity });
    this.lastIncidents = null; // stays in view while the server is lost
    this.incidentsShown = INCIDENTS_AT_FIRST;
    this.viewLost = null; // { reason, heardAt }
    this.clockOffset = 0;
    this.run = null;
    this.isPaused = false;
  }

  // By the server's clock, which the events have.
  now() {
    return Date.now() + this.clockOffset;
  }

  // It changes with each event, and ever more rarely after one, as faults settle and grow older.
  get revision() {
    const age = Math.max(performance.now() - this.events.lastAt, SECOND);
    return `${this.events.count}.${Math.floor(Math.log2(age / SECOND))}`;
  }

  get seesAll() {
    return this.phase === 'live' && !this.viewLost;
  }

  setPhase(phase, problem = '') {
    Object.assign(this, { phase, problem });
    this.listener.changed();
  }

  askForIncidents() {
    this.incidents.follow(`v1/incidents?limit=${this.incidentsShown}`, ++this.changes);
  }

  takeIncidents() {
    this.lastIncidents = this.incidents.answer ?? this.lastIncidents;
    this.listener.changed();
  }

  showMoreIncidents() {
    this.incidentsShown = Math.min(this.incidentsShown + INCIDENTS_MORE, INCIDENTS_MAX);
    this.askForIncidents();
  }

  stop() {
    clearTimeout(this.retry);
    this.run?.abort();
    this.run = new AbortController();
    return this.run;
  }

  start() {
    const run = this.stop();
    this.isPaused = false;
    this.incidents.forget();
    if (this.phase !== 'lost') this.setPhase('connecting');
    this.follow(run);
    this.pollStatus(run);
  }

  // A browser opens only six connections to a server, so a hidden tab gives up its stream.
  pause() {
    if (this.phase === 'locked') return;
    const run = this.stop();
    if (this.phase !== 'lost') this.setPhase('paused');
    this.isPaused = true;
    this.pollStatus(run);
  }

  fail(run, error) {
    if (run !== this.run) return;
    this.stop();
    this.status = null;
    this.incidents.forget();
    if (error.status === 401) {
      this.setPhase('locked');
      return;
    }
    this.setPhase('lost', error instanceof Refusal ? `It says: ${error.message}.` : '');
    this.retry = setTimeout(() => (document.hidden ? this.pause() : this.start()), RETRY_TIME);
  }

  async follow(run) {
    // What was known stays in view until the new state is whole.
    const fabric = new Fabric();
    const beganAt = performance.now();
    let heardAt = beganAt;
    const watchdog = setInterval(() => {
      if (performance.now() - heardAt > SILENCE_MAX) this.fail(run, new Error('silence'));
    }, SECOND / 4);
    const error = await readStream('state=live&with=links,switches', run.signal, (frame) => {
      heardAt = performance.now();
      this.heardAt = this.now();
      this.take(fabric, frame, run);
    }).then(() => new Error('closed'), (thrown) => thrown);
    clearInterval(watchdog);
    // In a great loss the server ends a stream that falls behind. It still answers the headline.
    if (run === this.run && fabric === this.fabric && performance.now() - beganAt > RETRY_TIME) {
      this.setPhase('resuming');
      this.follow(run);
    } else {
      this.fail(run, error);
    }
  }

  noteView(isLost, reason) {
    this.viewLost = isLost ? { reason, heardAt: performance.now() } : null;
  }

  take(fabric, frame, run) {
    if (frame.type === 'heartbeat') return;
    fabric.take(frame);
    if (frame.type === 'hello') this.noteView(frame.view_lost, frame.reason);
    if (frame.type === 'view.lost') this.noteView(true, frame.reason);
    if (frame.type === 'view.restored') this.noteView(false);
    if (/^(sm|view)\./.test(frame.type)) this.readStatus(run);
    if (isEvent(frame) || frame.type === 'synced') {
      this.events = { count: this.events.count + 1, lastAt: performance.now() };
    }
    if (frame.type === 'synced') {
      this.fabric = fabric;
      this.listener.synced();
      this.setPhase('live');
    }
    if (fabric !== this.fabric) return;
    this.askForIncidents();
    this.listener.changed();
  }

  async readStatus(run) {
    const askedAt = performance.now();
    const timer = setTimeout(() => this.fail(run, new Error('silence')), SILENCE_MAX);
    try {
      const status = await get('v1/status', run.signal);
      // A slow answer says little of the server's clock.
      if (performance.now() - askedAt < SECOND) {
        this.clockOffset = Date.parse(status.time) - Date.now();
      }
      const isOutdated = this.viewLost && askedAt < this.viewLost.heardAt + STATUS_LAG;
      if (status.view_lost && !this.viewLost) this.noteView(true, status.reason);
      if (!status.view_lost && !isOutdated) this.noteView(false);
      this.status = status;
      this.heardAt = this.now();
      if (this.isPaused) this.setPhase('paused');
      this.askForIncidents();
      this.silences = status.silences ? (await get('v1/silences', run.signal)).silences : [];
      this.listener.changed();
    } catch (error) {
      this.fail(run, error);
    } finally {
      clearTimeout(timer);
    }
  }

  async pollStatus(run) {
    while (run === this.run) {
      await this.readStatus(run);
      await new Promise((resolve) => setTimeout(resolve, STATUS_INTERVAL));
    }
  }
}
