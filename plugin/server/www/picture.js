// The picture of the fabric: its tiers of tiles, and the pointer and the keys within it.

import { cableAddress, cableName } from './addresses.js';
import { drawCables } from './cables.js';
import { MARKS, badge, conditionOfCable, isTrouble, labelOf, rank, sign } from './conditions.js';
import { byId, html, link, note, update } from './dom.js';
import { findTiers } from './tiers.js';
import { Tile } from './tiles.js';
import { compareNames, count, number } from './words.js';

const TILE_PADDING = 24;
// More lines and names than these would hide the switches. The cells still show every fault.
const TROUBLED_MAX = 16;
const TREES_MAX = 4;
const STRIP_MAX = 12;
// The more ports there are, the smaller is each cell. The name is a class in the style sheet.
const LAYOUTS = [
  { portsMax: 150, name: 'roomy', cell: 28, columns: 20, letterWidth: 7.3 },
  { portsMax: 700, name: 'roomy', cell: 14, columns: 21, letterWidth: 7.3 },
  { portsMax: 3000, name: 'compact', cell: 8, columns: 17, letterWidth: 6.1 },
  { portsMax: Infinity, name: 'dense', cell: 6, columns: 17, letterWidth: 5.8 },
];

function layoutFor(fabric, width) {
  const ports = [...fabric.switches.values()].reduce((sum, sw) => sum + sw.ports, 0);
  const layout = LAYOUTS.find(({ portsMax }) => ports <= portsMax);
  const fitting = Math.floor((width - TILE_PADDING) / layout.cell);
  return { ...layout, columns: Math.max(Math.min(layout.columns, fitting), 4) };
}

// Two hosts back to back have no switch, so their adapters are shown.
function loneAdapters(fabric) {
  const adapters = new Map();
  for (const port of fabric.ports.values()) {
    if (fabric.switches.has(port.peer?.node_guid)) continue;
    const ports = Math.max(port.num, adapters.get(port.node_guid)?.ports ?? 0);
    adapters.set(port.node_guid, { ...port, ports });
  }
  const switches = [...adapters.values()].sort((a, b) => compareNames(a.name, b.name));
  return switches.length ? [{ name: 'Hosts', switches }] : [];
}

export class Picture {
  constructor(feed, traffic) {
    Object.assign(this, {
      feed, traffic, tiles: new Map(), captioned: [], sawAll: false, width: 0,
    });
    byId('tiers').addEventListener('click', (event) => this.click(event));
    byId('tiers').addEventListener('pointermove', (event) => this.hover(event));
    byId('tiers').addEventListener('keydown', (event) => this.press(event));
  }

  tileOf(event) {
    return this.tiles.get(event.target.closest('.tile')?.dataset.guid);
  }

  cableUnder(event) {
    const end = this.tileOf(event)?.endAt(event.clientX, event.clientY);
    return { end, cable: end && this.feed.fabric.cableAt(end) };
  }

  // A finger is wider than a small cell, so it opens the switch, which lists its ports.
  click(event) {
    const { end, cable } = this.cableUnder(event);
    const isVague = event.pointerType === 'touch' && this.tileOf(event)?.cell < 24;
    if (!cable || isVague || !event.detail || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    location.hash = cableAddress(end);
  }

  hover(event) {
    const { fabric } = this.feed;
    const tile = this.tileOf(event);
    const { end, cable } = this.cableUnder(event);
    if (cable) {
      const label = labelOf(conditionOfCable(this.feed, cable));
      tile.element.title = `${cableName(fabric, cable)}: ${label}${this.traffic.labelOf(cable)}`;
    } else if (tile) {
      tile.element.title = end ? `${tile.name} port ${end.num}: empty` : tile.name;
    }
  }

  // The picture is one stop for the tab key, and the arrows move within it.
  press(event) {
    const all = [...this.tiles.values()].map((tile) => tile.element);
    const here = all.indexOf(event.target);
    const { left, top } = event.target.getBoundingClientRect();
    const inNextRow = (candidates) => {
      const boxes = candidates.map((element) => ({ element, box: element.getBoundingClientRect() }))
        .filter(({ box }) => box.top !== top);
      return boxes.filter(({ box }) => box.top === boxes[0].box.top)
        .sort((a, b) => Math.abs(a.box.left - left) - Math.abs(b.box.left - left))[0]?.element;
    };
    const moves = {
      ArrowLeft: () => all[here - 1],
      ArrowRight: () => all[here + 1],
      ArrowUp: () => inNextRow(all.slice(0, here).reverse()),
      ArrowDown: () => inNextRow(all.slice(here)),
      Home: () => all[0],
      End: () => all.at(-1),
    };
    const next = event.altKey ? null : moves[event.key]?.();
    if (!next) return;
    event.preventDefault();
    event.target.tabIndex = -1;
    next.tabIndex = 0;
    next.focus();
  }

  build() {
    const { fabric } = this.feed;
    const focused = document.activeElement?.dataset?.guid;
    const layout = layoutFor(fabric, this.width);
    const tile = (node) => {
      this.tiles.set(node.node_guid, new Tile(fabric, node, layout));
      return this.tiles.get(node.node_guid).element;
    };
    this.tiles.clear();
    byId('tiers').className = layout.name;
    byId('tiers').replaceChildren(...[...findTiers(fabric), ...loneAdapters(fabric)].map((tier) =>
      html('div', { class: 'tier' },
        html('h3', {}, `${tier.name} · ${number(tier.switches.length)}`),
        html('div', {}, tier.switches.map(tile)))));
    const first = this.tiles.get(focused) ?? this.tiles.values().next().value;
    if (first) first.element.tabIndex = 0;
    else byId('tiers').append(note('Nothing has been seen yet.'));
    if (focused) first?.element.focus({ preventScroll: true });
  }

  // Scrolls the picture, and not the page, to what is selected.
  reveal({ sw, cables }) {
    const tile = this.tiles.get((sw ?? cables[0]?.peer)?.node_guid);
    const frame = byId('fabric').getBoundingClientRect();
    const box = tile?.element.getBoundingClientRect();
    const bottom = Math.min(frame.bottom, window.innerHeight);
    const top = byId('key').getBoundingClientRect().bottom;
    if (box && (box.top < top || box.bottom > bottom)) {
      byId('fabric').scrollTop += box.top - (top + bottom) / 2;
    }
  }

  // The picture may be taller than the window, so each switch with a fault is named above it.
  drawStrip() {
    const tiles = [...this.tiles.values()].filter((tile) => isTrouble(tile.trouble))
      .sort((a, b) => b.isDead - a.isDead || rank(a.trouble) - rank(b.trouble));
    const more = tiles.length - STRIP_MAX;
    const chip = (tile) => html('li', { 'data-key': tile.guid },
      link(tile.element.getAttribute('href'), sign(tile.trouble), tile.name,
        html('small', {}, tile.isDead ? 'down' : count(tile.troubled.length, 'port'))));
    update(byId('strip'), tiles.slice(0, STRIP_MAX).map(chip),
      more > 0 && html('li', {}, `and ${number(more)} more`));
  }

  drawCaptions(cables) {
    const byTile = Map.groupBy(cables.filter((cable) => !this.tiles.has(cable.port.node_guid)),
      (cable) => this.tiles.get(cable.peer.node_guid));
    for (const tile of new Set([...this.captioned, ...byTile.keys()])) {
      tile?.caption(this.feed, byTile.get(tile) ?? []);
    }
    this.captioned = [...byTile.keys()];
  }

  drawLegend() {
    const heats = this.traffic.legend();
    const looks = heats.length ? heats : Object.keys(MARKS).map((condition) => [condition]);
    update(byId('legend'), looks.map((look) => html('li', {}, badge(...look))));
  }

  // The selection has the cables to draw, and perhaps a switch.
  draw(selection) {
    const { fabric, seesAll } = this.feed;
    const width = byId('picture').clientWidth;
    const isNew = fabric.hasNewShape || width !== this.width;
    this.width = width;
    if (isNew) this.build();
    const hasNewColours = this.traffic.refresh();
    if (hasNewColours) this.drawLegend();
    const changed = isNew || hasNewColours || seesAll !== this.sawAll ? this.tiles.keys() :
      fabric.changedNodes;
    for (const guid of changed) this.tiles.get(guid)?.draw(this.feed, this.traffic);
    fabric.changedNodes.clear();
    fabric.hasNewShape = false;
    this.sawAll = seesAll;
    for (const [guid, tile] of this.tiles) {
      tile.element.toggleAttribute('data-selected', guid === selection.sw?.node_guid);
    }
    const troubled = new Set([...this.tiles.values()].flatMap((tile) => tile.troubled));
    const drawn = troubled.size > TROUBLED_MAX ? [] : [...troubled];
    this.drawStrip();
    const trees = this.traffic.treesOf(selection.cables).slice(0, TREES_MAX);
    this.drawCaptions([...new Set([...(selection.sw ? [] : selection.cables), ...drawn,
      ...trees.flatMap((tree) => tree.cables)])]);
    drawCables(this.feed, this.tiles, selection,
      drawn.filter((cable) => !selection.cables.includes(cable)), trees);
  }
}
