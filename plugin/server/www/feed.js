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

export class Feed {
  // The listener has changed(), synced() and event(event).
  constructor(listener) {
    this.listener = listener;
    this.fabric = new Fabric();
    this.phase = 'connecting'; // or live, lost, locked (for want of a token) or paused
    this.problem = '';
    this.lostAt = 0;
    this.status = null;
    this.silences = [];
    this.faults = new Asker(() => listener.changed(), 1);
    this.viewLost = null; // { reason, heardAt }
    this.clockOffset = 0;
    this.run = null;
  }

  // By the server's clock, which the events have.
  now() {
    return Date.now() + this.clockOffset;
  }

  get seesAll() {
    return this.phase === 'live' && !this.viewLost;
  }

  setPhase(phase, problem = '') {
    if (phase === 'lost' && this.phase !== 'lost') this.lostAt = this.now();
    Object.assign(this, { phase, problem });
    this.listener.changed();
  }

  stop() {
    clearTimeout(this.retry);
    this.run?.abort();
    this.run = new AbortController();
    return this.run;
  }

  start() {
    const run = this.stop();
    if (this.phase !== 'lost') this.setPhase('connecting');
    this.follow(run);
    this.pollStatus(run);
  }

  // A browser opens only six connections to a server, so a hidden tab gives up its stream.
  pause() {
    if (this.phase === 'locked') return;
    const run = this.stop();
    this.setPhase('paused');
    this.pollStatus(run);
  }

  fail(run, error) {
    if (run !== this.run) return;
    this.stop();
    this.status = null;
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
    let heardAt = performance.now();
    const watchdog = setInterval(() => {
      if (performance.now() - heardAt > SILENCE_MAX) this.fail(run, new Error('silence'));
    }, SECOND / 4);
    try {
      await readStream('state=live&with=links,switches', run.signal, (frame) => {
        heardAt = performance.now();
        this.take(fabric, frame, run);
      });
      this.fail(run, new Error('closed'));
    } catch (error) {
      this.fail(run, error);
    } finally {
      clearInterval(watchdog);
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
    if (isEvent(frame)) this.listener.event(frame);
    // A silence and the flags change with no event, and are asked for with the status.
    if (isEvent(frame) || frame.type === 'synced') this.faults.ask('v1/faults');
    if (frame.type === 'synced') {
      this.fabric = fabric;
      this.setPhase('live');
      this.listener.synced();
    } else if (fabric === this.fabric) {
      this.listener.changed();
    }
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
      if (this.phase === 'live') this.faults.ask('v1/faults');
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
