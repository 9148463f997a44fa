// Traffic: the colours of the picture by load or by waiting, the trees of congestion, and the
// plot of a cable's last hour.

import { cableAddress, cableName, endName } from './addresses.js';
import { Asker } from './asker.js';
import { byId, html, link, note, svg } from './dom.js';
import { endKey } from './fabric.js';
import { SECOND, count } from './words.js';

// Where each colour begins, as a share of the time.
const STEPS = { utilisation: [0, 0.05, 0.3, 0.6, 0.9], waiting: [0, 0.01, 0.05, 0.2, 0.5] };
const DIRECTIONS_MAX = 10000;
const PLOT_HEIGHT = 44;

const percent = (share) => (share === null ? 'unknown' : `${Math.round(100 * share)}%`);

// Each minute is a bar, and one without a reading is a gap.
function bars(samples, kind) {
  const width = 100 / samples.length;
  return samples.map((share, minute) => share !== null && svg('rect', {
    class: kind,
    x: `${(minute + (kind === 'waiting' ? 0.5 : 0)) * width}%`,
    width: `${width / 2}%`,
    y: PLOT_HEIGHT * (1 - share) - 1,
    height: PLOT_HEIGHT * share + 1,
  }));
}

function directionView(fabric, { from, to, utilisation, waiting, hour }) {
  return html('div', { class: 'hour', 'data-key': endKey(from) },
    note(`${endName(fabric, from)} to ${endName(fabric, to)}: `,
      html('b', { class: 'utilisation' }, `busy ${percent(utilisation)}`), ', ',
      html('b', { class: 'waiting' }, `waiting ${percent(waiting)}`)),
    svg('svg', { class: 'lane', height: PLOT_HEIGHT, role: 'img', 'aria-label': 'The last hour' },
      bars(hour.utilisation, 'utilisation'), bars(hour.waiting, 'waiting')));
}

export class Traffic {
  constructor(feed, changed) {
    const asker = () => new Asker(changed, { rest: 10, ageMax: 2 * SECOND });
    Object.assign(this, { feed, loads: asker(), trees: asker(), hour: asker(), shares: new Map() });
    byId('colours').addEventListener('change', changed);
  }

  ask(asker, route) {
    if (this.feed.phase === 'live') asker.follow(route, 0);
    else asker.forget();
    return asker.answer;
  }

  // Gives whether the picture must be coloured anew.
  refresh() {
    const measure = byId('colours').value;
    const answer = measure ? this.ask(this.loads, `v1/traffic?limit=${DIRECTIONS_MAX}`) : null;
    if (measure === this.measure && answer === this.answer) return false;
    Object.assign(this, { measure, answer });
    this.shares = new Map(answer?.traffic.map((each) => [endKey(each.from), each[measure]]));
    return true;
  }

  // The greater of its two directions. What a full list leaves out is among the idlest.
  shareOf(cable) {
    const unlisted = this.answer?.traffic.length >= DIRECTIONS_MAX ? 0 : null;
    const known = [cable.port, cable.peer].map((end) => this.shares.get(endKey(end)) ?? unlisted)
      .filter((share) => share !== null);
    return known.length ? Math.max(...known) : null;
  }

  // A cable in trouble keeps its own look.
  lookOf(cable, look) {
    if (!this.measure || look !== 'up') return look;
    const share = this.shareOf(cable);
    if (share === null) return 'unknown';
    return `heat${STEPS[this.measure].findLastIndex((step) => share >= step)}`;
  }

  labelOf(cable) {
    const word = this.measure === 'waiting' ? 'waiting' : 'busy';
    return this.measure ? `, ${word} ${percent(this.shareOf(cable))}` : '';
  }

  // The looks of the legend, each with its words.
  legend() {
    return (STEPS[this.measure] ?? []).map((step, i) => [`heat${i}`, `from ${percent(step)}`]);
  }

  cableOf({ guid, num }) {
    const { fabric } = this.feed;
    const end = num ? { node_guid: guid, num } : this.portsByGuid.get(guid);
    return end && fabric.cableAt(end);
  }

  // The trees that have one of these cables. While the colours show waiting, no cable means all.
  treesOf(cables) {
    if (!cables.length && this.measure !== 'waiting') return [];
    const answer = this.ask(this.trees, 'v1/congestion');
    if (answer !== this.treeAnswer) {
      this.treeAnswer = answer;
      this.portsByGuid = new Map([...this.feed.fabric.ports.values()].map((p) => [p.guid, p]));
      this.allTrees = answer?.congestion.map((tree) => ({
        root: this.cableOf(tree.root),
        cables: [...new Set(tree.cables.map((end) => this.cableOf(end)).filter(Boolean))],
      })).filter((tree) => tree.root);
    }
    const keys = new Set(cables.map((cable) => endKey(cable.port)));
    return (this.allTrees ?? [])
      .filter((tree) => !keys.size || tree.cables.some((cable) => keys.has(endKey(cable.port))));
  }

  // What the details of a view add: the trees that it is in, and the hour of its only cable.
  viewOf({ cables }) {
    const { fabric } = this.feed;
    const onSwitch = cables.length === 1 && fabric.switches.has(cables[0].peer.node_guid);
    const answer = onSwitch &&
      this.ask(this.hour, `v1/traffic/hour?peer=${endKey(cables[0].peer)}`);
    const trees = cables.length ? this.treesOf(cables) : [];
    return [trees.map((tree) => note(`Congestion on ${count(tree.cables.length, 'cable')} has its `,
      'root at ', link(cableAddress(tree.root.port), cableName(fabric, tree.root)), '.')),
    answer?.traffic?.length > 0 && [html('h3', {}, 'Traffic, and its last hour'),
      answer.traffic.toSorted((a, b) => endKey(a.from).localeCompare(endKey(b.from)))
        .map((direction) => directionView(fabric, direction))]];
  }
}
