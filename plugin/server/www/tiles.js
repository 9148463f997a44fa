// One switch in the picture: its name, and its ports column by column.
// All cells of one condition are one path, so that a large fabric is only a few elements.

import { hostAddress, switchAddress } from './addresses.js';
import {
  MARKS, cells, conditionOfSwitch, isTrouble, labelOf, lookOf, lookOfCable, sign, worstOf,
} from './conditions.js';
import { html, svg, update } from './dom.js';

const PITCH = 10.5;
const WIDTH_MIN = 64;
// A mark cannot be read in a smaller cell, so up to a few such cells are drawn larger.
const MARK_SIZE_MIN = 9;
const ENLARGED_MAX = 8;
const NUMBERED_SIZE_MIN = 24;
const CAPTIONS_MAX = 4;

export class Tile {
  // The node is a switch, or an adapter that is cabled straight to another.
  // The layout has the pixels from one cell to the next, and the most cells in a row.
  constructor(fabric, node, layout) {
    this.guid = node.node_guid;
    this.name = fabric.nameOf(node);
    this.isSwitch = fabric.switches.has(this.guid);
    this.ports = node.ports;
    this.rows = this.ports <= 4 ? 1 : 2 * Math.ceil(this.ports / 2 / layout.columns);
    this.cell = layout.cell;
    this.troubled = []; // cables
    this.trouble = 'up'; // the worst of those and of itself
    this.captions = html('ul');
    const columns = Math.ceil(this.ports / this.rows);
    this.panel = svg('svg', {
      width: columns * this.cell,
      height: this.rows * this.cell,
      viewBox: `0 0 ${columns * PITCH} ${this.rows * PITCH}`,
    });
    const room = Math.floor(Math.max(columns * this.cell, WIDTH_MIN) / layout.letterWidth);
    // The names of a fabric's switches mostly differ at their ends.
    const label = this.name.length > room ? `…${this.name.slice(1 - room)}` : this.name;
    this.element = html('a', {
      href: (this.isSwitch ? switchAddress : hostAddress)(node),
      tabindex: -1,
      'data-guid': this.guid,
    }, html('span', {}, label), this.panel, this.captions);
  }

  place(num) {
    return { column: Math.floor((num - 1) / this.rows), row: (num - 1) % this.rows };
  }

  // The box of a port's cell, in the window.
  boxOf(num) {
    const { left, top } = this.panel.getBoundingClientRect();
    const { column, row } = this.place(num);
    return { x: left + column * this.cell, y: top + row * this.cell, size: this.cell * 9 / PITCH };
  }

  // The end under a point of the window, if there is one.
  endAt(x, y) {
    const { left, top } = this.panel.getBoundingClientRect();
    const [column, row] = [x - left, y - top].map((offset) => Math.floor(offset / this.cell));
    const num = column * this.rows + row + 1;
    const isInside = column >= 0 && row >= 0 && row < this.rows && num <= this.ports;
    return isInside ? { node_guid: this.guid, num } : null;
  }

  cellsOf(condition, corners) {
    if (!MARKS[condition] && this.cell >= NUMBERED_SIZE_MIN) {
      return svg('g', { class: condition }, condition !== 'empty' && cells(condition, corners),
        corners.map(({ x, y, num }) => svg('text', { x: x + 4.5, y: y + 5.9 }, num)));
    }
    const isFew = MARKS[condition] && corners.length <= ENLARGED_MAX;
    return cells(condition, corners, isFew ? Math.max(MARK_SIZE_MIN / this.cell, 1) : 1);
  }

  draw(feed, traffic) {
    const corners = {};
    this.troubled = [];
    feed.fabric.cablesOf({ node_guid: this.guid, ports: this.ports }).forEach((cable, i) => {
      const condition = cable ? traffic.lookOf(cable, lookOfCable(feed, cable)) : 'empty';
      const { column, row } = this.place(i + 1);
      corners[condition] = corners[condition] ?? [];
      corners[condition].push({ x: column * PITCH, y: row * PITCH, num: i + 1 });
      // A dead switch stands for its cables.
      if (!cable || cable.reason === 'unreachable') return;
      if (isTrouble(condition)) this.troubled.push(cable);
    });
    update(this.panel, Object.keys(corners).sort((a, b) => Boolean(MARKS[a]) - Boolean(MARKS[b]))
      .map((condition) => this.cellsOf(condition, corners[condition])));

    const sw = feed.fabric.switches.get(this.guid);
    const own = sw ? lookOf(conditionOfSwitch(feed, sw), sw) : 'up';
    const worst = worstOf(this.troubled.map((cable) => lookOfCable(feed, cable)));
    const counts = Object.entries(corners).map(([look, all]) => `${all.length} ${labelOf(look)}`);
    this.isDead = own === 'down';
    this.trouble = worstOf([own, worst]);
    this.element.className = this.isDead ? 'tile dead' : `tile edge-${this.trouble}`;
    this.element.setAttribute('aria-label',
      `${this.name}${own === 'up' ? '' : `: ${labelOf(own)}`}; ports: ${counts.join(', ')}`);
  }

  // A host has no place of its own, so its name stands in the tile of its switch.
  caption(feed, cables) {
    const more = cables.length - CAPTIONS_MAX;
    update(this.captions, cables.slice(0, CAPTIONS_MAX).map((cable) =>
      html('li', {}, sign(lookOfCable(feed, cable)),
        `${cable.peer.num} ${feed.fabric.nameOf(cable.port)}`)),
    more > 0 && html('li', {}, `and ${more} more`));
  }
}
