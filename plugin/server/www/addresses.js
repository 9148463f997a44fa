// Each view has an address. It goes by GUIDs, which outlast a change of name or LID.

import { link } from './dom.js';
import { endKey } from './fabric.js';

export const switchAddress = (sw) => `#/switch/${sw.node_guid}`;
export const hostAddress = (port) => `#/host/${port.node_guid}`;
export const cableAddress = (end) => `#/cable/${endKey(end)}`;
export const searchAddress = (text) => `#/search/${encodeURIComponent(text)}`;

export function readAddress(hash) {
  const [, view, text] = /^#\/(switch|host|cable|search)\/(.+)$/.exec(hash) ?? [];
  try {
    return view && { view, text: decodeURIComponent(text) };
  } catch (error) {
    // An address that was cut short in a ticket may end within an escape.
    return { view, text };
  }
}

export const nodeLink = (fabric, end) =>
  link((fabric.switches.has(end.node_guid) ? switchAddress : hostAddress)(end), fabric.nameOf(end));

export const endName = (fabric, end) => `${fabric.nameOf(end)} port ${end.num}`;

// A host's cable goes by the switch port to walk to.
export function cableName(fabric, { port, peer }) {
  if (fabric.switches.has(port.node_guid)) {
    return `${endName(fabric, port)} – ${endName(fabric, peer)}`;
  }
  return `${fabric.nameOf(port)} – ${endName(fabric, peer)}`;
}
