// The cables that are drawn over the picture: a line between switches, and rings if selected.

import { isTrouble, lookOfCable } from './conditions.js';
import { byId, svg, update } from './dom.js';

// A small cell needs a ring to be found. A large one is framed, which covers no neighbour.
function ring({ x, y, radius, isSmall }) {
  if (isSmall) return svg('circle', { cx: x, cy: y, r: radius });
  const half = radius + 1;
  return svg('rect', { x: x - half, y: y - half, width: 2 * half, height: 2 * half, rx: 5 });
}

class Overlay {
  constructor(feed, tiles) {
    Object.assign(this, { feed, tiles, frame: byId('picture').getBoundingClientRect() });
  }

  pointOf(end) {
    const tile = this.tiles.get(end.node_guid);
    if (!tile) return null;
    const { x, y, size } = tile.boxOf(end.num);
    return {
      x: x + size / 2 - this.frame.left,
      y: y + size / 2 - this.frame.top,
      radius: size > 12 ? size / 2 : 6.5,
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

  cable(cable, selection) {
    const isOneOfMany = Boolean(selection?.sw);
    const condition = lookOfCable(this.feed, cable);
    const [near, far] = [this.pointOf(cable.port), this.pointOf(cable.peer)];
    const isFaint = isOneOfMany && !isTrouble(condition);
    if (!far || (isFaint && !near)) return null;
    const rings = [near, far].filter((point) => point && selection).map(ring);
    return svg('g', { class: `cable ${condition}${isFaint ? ' faint' : ''}` }, !isFaint && rings,
      near && this.trunk(near, far));
  }

  tree({ root, cables }) {
    return cables.map((cable) => {
      const [near, far] = [this.pointOf(cable.port), this.pointOf(cable.peer)];
      const isRoot = cable === root;
      return far && svg('g', { class: `cable stalled${isRoot ? ' root' : ''}` },
        (isRoot || !near) && [near, far].filter(Boolean).map(ring), near && this.trunk(near, far));
    });
  }
}

export function drawCables(feed, tiles, selection, troubled, trees) {
  const overlay = new Overlay(feed, tiles);
  update(byId('cables'), troubled.map((cable) => overlay.cable(cable)),
    selection.cables.map((cable) => overlay.cable(cable, selection)),
    trees.map((tree) => overlay.tree(tree)));
}
