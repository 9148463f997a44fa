// Sorts the switches into tiers by their cabling. Nothing on the fabric says which is a leaf.

import { farEnd } from './fabric.js';
import { compareNames } from './words.js';

// Every switch of some makes has an adapter within it, which does not make it a leaf.
const isInnerAdapter = (port) => /Aggregation Node/i.test(port.name);

function survey(fabric) {
  const nodes = new Map([...fabric.switches].map(([guid, sw]) =>
    [guid, { sw, name: fabric.nameOf(sw), hosts: 0, trunks: 0, neighbours: new Set() }]));
  for (const [guid, node] of nodes) {
    fabric.cablesOf(node.sw).forEach((cable, i) => {
      if (!cable) return;
      const far = farEnd(cable, { node_guid: guid, num: i + 1 });
      if (nodes.has(far.node_guid)) {
        node.trunks++;
        node.neighbours.add(nodes.get(far.node_guid));
      } else if (!isInnerAdapter(far)) {
        node.hosts++;
      }
    });
  }
  return [...nodes.values()];
}

// A spine may have a host or two, such as the subnet manager's, but its leaves have more.
function hasLeafsHosts(node) {
  const richer = [...node.neighbours].filter((other) => other.hosts > node.hosts);
  return node.hosts > 0 && (node.hosts >= node.trunks || richer.length * 2 < node.neighbours.size);
}

// A leaf whose hosts are not there yet is cabled like one that has them.
function isCabledLikeLeaf(node, leaves) {
  const [spine] = node.neighbours;
  return spine && !leaves.has(spine) && [...spine.neighbours].some((leaf) =>
    leaves.has(leaf) && [...node.neighbours].every((other) => leaf.neighbours.has(other)));
}

function tierName(level, levels) {
  if (levels === 1) return 'Switches';
  if (level === 2 && levels === 3) return 'Core';
  return ['Leaves', 'Spines'][level] ?? `Tier ${level + 1}`;
}

// Gives a list of { name, switches }, from the top down.
export function findTiers(fabric) {
  const nodes = survey(fabric);
  const placed = new Set(nodes.filter(hasLeafsHosts));
  nodes.filter((node) => isCabledLikeLeaf(node, placed)).forEach((node) => placed.add(node));
  const levels = [];
  for (let level = [...placed]; level.length;) {
    levels.push(level);
    const neighbours = new Set(level.flatMap((node) => [...node.neighbours]));
    level = [...neighbours].filter((node) => !placed.has(node));
    level.forEach((node) => placed.add(node));
  }
  const tier = (name, members) => ({
    name, switches: members.sort((a, b) => compareNames(a.name, b.name)).map((node) => node.sw),
  });
  const apart = nodes.filter((node) => !placed.has(node));
  return [...levels.map((level, i) => tier(tierName(i, levels.length), level)).reverse(),
    ...(apart.length ? [tier('With no hosts', apart)] : [])];
}
