// Keeps the answer of one route fresh, with one request at a time.

import { get } from './server.js';
import { SECOND } from './words.js';

const RETRY_TIME = SECOND;

export class Asker {
  // After each answer it rests for this many times as long as that took, to spare the server.
  constructor(changed, rest) {
    Object.assign(this, { changed, rest, answer: null, wanted: null, isBusy: false });
  }

  async ask(route) {
    this.wanted = route;
    if (this.isBusy) return;
    this.isBusy = true;
    while (this.wanted) {
      const [asked, began] = [this.wanted, performance.now()];
      let pause = RETRY_TIME;
      this.wanted = null;
      try {
        this.answer = await get(asked);
        pause = this.rest * (performance.now() - began);
      } catch (error) {
        this.answer = null;
      }
      this.changed();
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
    this.isBusy = false;
  }
}
