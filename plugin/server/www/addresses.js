// Each view has an address. It goes by GUIDs, which outlast a change of name or LID.

import { link } from './dom.js';
import { endKey } from './fabric.js';

export const switchAddress = (sw) => `#/switch/${sw.node_guid}`;
export const hostAddress = (port) => `#/host/${port.node_guid}`;
export const cableAddress = (end) => `#/cable/${endKey(end)}`;
export const searchAddress = (text) => `#/search/${encodeURIComponent(text)}`;

// The same view at a past time. The word is "at" or "around", as the command has them.
export const timedAddress = (address, word, time) => `${address.split('?')[0]}?${word}=${time}`;

// An address that was cut short in a ticket may end within an escape.
function decode(text) {
  try {
    return decodeURIComponent(text);
  } catch (error) {
    return text;
  }
}

// Gives { view, text } and perhaps { word, time }, or nothing if no view is named.
export function readAddress(hash) {
  const [, view, text, word, time] =
    /^#\/(switch|host|cable|search)\/(.+?)(?:\?(at|around)=([^?]+))?$/.exec(hash) ?? [];
  return view && { view, text: decode(text), word, time: time && decode(time) };
}

function subjectAddress(fault) {
  if (fault.switch) return switchAddress(fault.switch);
  if (/^link\.|congestion$|discards$|bit_errors$/.test(fault.type)) return cableAddress(fault.port);
  if (fault.port) return hostAddress(fault.port);
  if (fault.peer) return switchAddress(fault.peer);
  const isIsolated = fault.type === 'sm.isolated' || fault.reason === 'isolated';
  return isIsolated ? searchAddress(fault.sm) : null;
}

// One that is over leads to the time at which it began. Some have no subject, and so no address.
export function faultAddress(fault) {
  const address = subjectAddress(fault);
  return address && fault.until && fault.from ? timedAddress(address, 'at', fault.from) : address;
}

export const nodeLink = (fabric, end) =>
  link((fabric.switches.has(end.node_guid) ? switchAddress : hostAddress)(end),
    fabric.deviceName(end));

// An adapter's first port goes without saying.
export function endName(fabric, end) {
  const isPlain = end.num === 1 && end.host;
  return isPlain ? fabric.deviceName(end) : `${fabric.deviceName(end)} port ${end.num}`;
}

export const cableName = (fabric, { port, peer }) =>
  `${endName(fabric, port)} – ${endName(fabric, peer)}`;
