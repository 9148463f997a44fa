// Keeps the answer of one route fresh, with one request at a time.

import { get } from './server.js';
import { SECOND } from './words.js';

const RETRY_TIME = SECOND;

const sleep = (time) => new Promise((resolve) => setTimeout(resolve, time));

export class Asker {
  // After each answer it rests for "rest" times as long as that took, to spare the server.
  // An answer that is older than "ageMax" is asked for again, also if nothing has happened.
  constructor(changed, { rest, ageMax }) {
    Object.assign(this, { changed, rest, ageMax });
    this.forget();
  }

  // What has been answered, or is on its way, no longer counts.
  forget() {
    this.run?.abort();
    Object.assign(this, { run: null, route: null, answer: null, problem: '', isWanted: false });
  }

  // Asks unless the answer is at hand or on its way. A new revision outdates it.
  follow(route, revision) {
    if (route !== this.route) this.forget();
    const ageMax = this.problem ? Math.min(this.ageMax, 5 * SECOND) : this.ageMax;
    const isOld = performance.now() - this.askedAt > ageMax;
    if (route === this.route && revision === this.revision && !isOld) return;
    Object.assign(this, { route, revision, askedAt: performance.now(), isWanted: true });
    if (!this.run) this.ask(new AbortController());
  }

  async ask(run) {
    this.run = run;
    while (run === this.run && this.isWanted) {
      const began = performance.now();
      this.isWanted = false;
      const outcome = await get(this.route, run.signal).then(
        (answer) => ({ answer, problem: '' }),
        (error) => ({ answer: null, problem: error.message }));
      if (run !== this.run) return;
      Object.assign(this, outcome);
      this.changed();
      await sleep(outcome.problem ? RETRY_TIME : this.rest * (performance.now() - began));
    }
    if (run === this.run) this.run = null;
  }
}
