// The recent events: a replay from the journal, and then those of the live stream.

import { isEvent, readStream } from './server.js';
import { DAY, HOUR, SECOND } from './words.js';

// The server replays about this many in a second. With more, a shorter span is taken.
const EVENTS_MAX = 20000;
const SPANS = [30 * DAY, DAY, HOUR];
const RETRY_TIME = 5 * SECOND;

export class Past {
  // The filter is a value for "peer", if only some events are wanted.
  constructor(changed, filter) {
    Object.assign(this, { changed, filter, events: [] });
    this.since = null; // the time from which it has every event, once it has loaded
    this.isWhole = false; // that is as far back as it ever looks
    this.hasGap = false;
    this.revision = 0;
  }

  add(event) {
    this.events.push(Object.assign(event, { at: Date.parse(event.time) }));
    if (this.events.length > 1.25 * EVENTS_MAX) {
      this.events = this.events.slice(-EVENTS_MAX);
      this.since = this.events[0].at;
      this.isWhole = false;
    }
    this.revision++;
  }

  // Returns null if there are more than the limit.
  async replay(since, limit, signal) {
    const found = { events: [], hasGap: false };
    const peer = this.filter ? `&peer=${encodeURIComponent(this.filter)}` : '';
    let hasEnded = false;
    await readStream(`since=${new Date(since).toISOString()}${peer}`, signal, (frame) => {
      if (isEvent(frame)) found.events.push(frame);
      if (frame.type === 'gap' && found.events.length) found.hasGap = true;
      hasEnded = frame.type === 'state' || frame.type === 'synced';
      return !hasEnded && found.events.length <= limit;
    });
    if (found.events.length > limit) return null;
    if (!hasEnded) throw new Error('the replay was cut short');
    return found;
  }

  async loadWidestSpan(now, signal) {
    const revision = this.revision;
    for (const span of SPANS) {
      const limit = span === SPANS.at(-1) ? Infinity : EVENTS_MAX;
      const found = await this.replay(now - span, limit, signal);
      if (!found) continue;
      const ids = new Set(found.events.map((event) => event.id));
      const added = this.revision - revision;
      const meanwhile = added ? this.events.slice(-added) : [];
      Object.assign(this, { events: [], since: now - span, isWhole: span === SPANS[0] });
      this.hasGap = found.hasGap;
      [...found.events, ...meanwhile.filter(({ id }) => !ids.has(id))].forEach((e) => this.add(e));
      this.revision++;
      return;
    }
  }

  async load(now) {
    this.stop();
    const { signal } = this.loading;
    while (!signal.aborted) {
      try {
        await this.loadWidestSpan(now, signal);
        this.changed();
        return;
      } catch (error) {
        await new Promise((resolve) => setTimeout(resolve, RETRY_TIME));
      }
    }
  }

  stop() {
    this.loading?.abort();
    this.loading = new AbortController();
  }
}
