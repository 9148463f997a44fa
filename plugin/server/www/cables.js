// The cables that are drawn over the picture: those that are selected or in trouble.

import { conditionOfCable, isTrouble, rank } from './conditions.js';
import { byId, svg, update } from './dom.js';

// More than these would hide the switches. Their cells still show every fault.
const TROUBLED_MAX = 16;
const TAG_HEIGHT = 16;
const TAG_LETTERS_MAX = 22;
const LETTER_WIDTH = 6.7;

const overlap = (a, b) => Math.abs(a.y - b.y) < TAG_HEIGHT && a.x < b.x + b.width + 2 &&
  b.x < a.x + a.width + 2;

class Overlay {
  constructor(feed, tiles) {
    Object.assign(this, { feed, tiles, frame: byId('picture').getBoundingClientRect(), tags: [] });
  }

  pointOf(end) {
    const tile = this.tiles.get(end.node_guid);
    if (!tile) return null;
    const { x, y, size } = tile.boxOf(end.num);
    return {
      x: x + size / 2 - this.frame.left,
      y: y + size / 2 - this.frame.top,
      radius: size > 12 ? size / 2 : 7.5,
      isSmall: size <= 12,
      floor: tile.element.getBoundingClientRect().bottom - this.frame.top,
    };
  }

  trunk(a, b) {
    const [top, bottom] = a.y <= b.y ? [a, b] : [b, a];
    const bend = Math.max((bottom.y - top.y) / 2, 30);
    // Between two of one row it hangs down from both.
    const side = Math.abs(top.floor - bottom.floor) < 8 ? 1 : -1;
    const [y1, y2] = [top.y + top.radius, bottom.y + side * bottom.radius];
    return svg('path', {
      d: `M${top.x} ${y1}C${top.x} ${y1 + bend} ${bottom.x} ${y2 + side * bend} ${bottom.x} ${y2}`,
    });
  }

  // A host has no place of its own, so its name hangs from its switch port.
  tag(point, name, num) {
    const short = name.length > TAG_LETTERS_MAX ? `${name.slice(0, TAG_LETTERS_MAX - 1)}…` : name;
    const text = `${num} · ${short}`;
    const width = text.length * LETTER_WIDTH + 8;
    const x = Math.max(Math.min(point.x - width / 2, this.frame.width - width), 0);
    const box = [0, 1]
      .map((row) => ({ x, y: point.floor - 3 + row * (TAG_HEIGHT + 2), width, height: TAG_HEIGHT }))
      .find((place) => !this.tags.some((other) => overlap(place, other)));
    if (!box) return null;
    this.tags.push(box);
    return [svg('path', { d: `M${point.x} ${point.y + point.radius}V${box.y}` }),
      svg('rect', { ...box, rx: 3 }), svg('text', { x: x + width / 2, y: box.y + 12 }, text)];
  }

  cable(cable, selection) {
    const isOneOfMany = Boolean(selection?.sw);
    const condition = conditionOfCable(this.feed, cable);
    const [near, far] = [this.pointOf(cable.port), this.pointOf(cable.peer)];
    const isFaint = isOneOfMany && !isTrouble(condition);
    if (!far || (isFaint && !near)) return null;
    const rings = [near, far].filter((point) => point && (point.isSmall || selection))
      .map(({ x, y, radius, isSmall }) =>
        svg('circle', { cx: x, cy: y, r: isSmall ? radius : 1.45 * radius }));
    return svg('g', { class: `cable ${condition}${isFaint ? ' faint' : ''}` }, !isFaint && rings,
      near ? this.trunk(near, far) :
        this.tag(far, this.feed.fabric.nameOf(cable.port), cable.peer.num));
  }
}

export function drawCables(feed, tiles, selection) {
  const troubled = new Set([...tiles.values()].flatMap((tile) => tile.troubled));
  selection.cables.forEach((cable) => troubled.delete(cable));
  const severity = (cable) => rank(conditionOfCable(feed, cable));
  const drawn = troubled.size > TROUBLED_MAX ? [] : [...troubled];
  const overlay = new Overlay(feed, tiles);
  const selected = selection.cables.map((cable) => overlay.cable(cable, selection));
  const others = drawn.sort((a, b) => severity(a) - severity(b))
    .map((cable) => overlay.cable(cable));
  // A tag's line passes beneath the tags that were placed before it.
  update(byId('cables'), others.reverse(), selected.reverse());
}
