// What is wrong now, with the ports of a dead switch folded into it, as in "ibherald log".

import { cableAddress, cableName, endName, hostAddress, switchAddress } from './addresses.js';
import { PROBLEM_CONDITIONS } from './conditions.js';
import { portsWithIt } from './hostlist.js';
import { number, rate } from './words.js';

// From the worst on, each with its condition and the words with which it is counted.
export const KINDS = {
  switch: ['down', 'switch is down', 'switches are down'],
  port: ['down', 'host port is down', 'host ports are down'],
  crash: ['crashed', 'host has crashed', 'hosts have crashed'],
  down: ['down', 'cable is down', 'cables are down'],
  flapping: ['down', 'cable is flapping', 'cables are flapping'],
  errors: ['erring', 'cable has errors', 'cables have errors'],
  unreliable: ['erring', 'cable is unreliable', 'cables are unreliable'],
  degraded: ['degraded', 'cable is degraded', 'cables are degraded'],
};
const ORDER = Object.keys(KINDS);

export function explainProblem(fabric, cable, problem) {
  if (problem === 'errors') {
    const { counter, count, seconds, seen_at: end } = cable.errors;
    return `${counter} rose by ${number(count)} in ${seconds} s at ${endName(fabric, cable[end])}`;
  }
  if (problem === 'unreliable') return `It has failed ${cable.failures} times in 12 hours`;
  if (problem === 'degraded') return `${rate(cable)}, could be ${rate(cable.could_be)}`;
  if (problem === 'flapping') return 'It keeps changing, and is held as down until it settles';
  if (cable.reason === 'unreachable') return 'No path reaches its switch';
  if (cable.not_activated) return 'Its link is up, but not activated by the subnet manager';
  return cable.reason === 'not_responding' ? 'It has a link, and does not answer' :
    'It has no link';
}

function explainPort(fabric, port) {
  const place = port.peer ? endName(fabric, port.peer) : 'its switch';
  if (port.reason === 'not_responding') return `${port.name} on ${place} does not answer`;
  if (port.reason === 'unreachable') return `No path reaches ${place}`;
  if (port.not_activated) return `The link from ${port.name} to ${place} is up, but not activated`;
  return `No link from ${port.name} to ${place}`;
}

// The words are made only for the few that are shown, as there may be thousands.
const incident = (kind, entry, since, address, describe) =>
  ({ kind, silence: entry.silence, since: Date.parse(since), address, describe });

function findDeadSwitches(fabric, found) {
  const victims = new Map();
  for (const sw of fabric.switches.values()) {
    if (sw.state !== 'down') continue;
    const ports = [];
    victims.set(sw.node_guid, ports);
    found.push({ victims: ports, ...incident('switch', sw, sw.since, switchAddress(sw), () => [
      `Switch ${fabric.nameOf(sw)} is down`,
      ports.length ? portsWithIt(ports, 'down') : 'No path reaches it']) });
  }
  return victims;
}

function findDeadPorts(fabric, past, victims, found) {
  const crashed = new Map();
  for (const port of fabric.ports.values()) {
    const name = () => fabric.nameOf(port);
    if (port.reason === 'unreachable' && victims.has(port.peer?.node_guid)) {
      victims.get(port.peer.node_guid).push(port);
    } else if (port.state === 'down') {
      if (fabric.cableAt(port)?.problems.includes('flapping')) continue;
      found.push(incident('port', port, port.since, hostAddress(port), () =>
        [`${name()} is down`, explainPort(fabric, port)]));
    } else if (port.host_state === 'down') {
      // A second adapter of a host joins its first, but a twin of the first does not.
      const first = port.host ? crashed.get(port.host) : crashed.get(port.node_guid);
      if (first && (first.node_guid === port.node_guid || first.name !== port.name)) continue;
      crashed.set(port.host ?? port.node_guid, port);
      found.push(incident('crash', port, past.beginningOf('host.down', port), hostAddress(port),
        () => [`${name()} has crashed`,
          `Its link to ${endName(fabric, port.peer)} is up, but its kernel does not answer`]));
    }
  }
}

function findBadCables(fabric, past, found) {
  for (const cable of fabric.cables) {
    for (const problem of cable.problems) {
      const isToldElsewhere = problem === 'down' &&
        (!cable.trunk || cable.reason === 'unreachable' || cable.problems.includes('flapping'));
      if (isToldElsewhere || !PROBLEM_CONDITIONS[problem]) continue;
      const since = problem === 'down' ? cable.since :
        past.beginningOf(`link.${problem}`, cable.port);
      found.push(incident(problem, cable, since, cableAddress(cable.port), () =>
        [cableName(fabric, cable), explainProblem(fabric, cable, problem)]));
    }
  }
}

function compareIncidents(a, b) {
  return Boolean(a.silence) - Boolean(b.silence) || ORDER.indexOf(a.kind) - ORDER.indexOf(b.kind) ||
    (b.victims?.length ?? 0) - (a.victims?.length ?? 0) || (b.since || 0) - (a.since || 0);
}

// The worst come first. One whose beginning is no longer in the journal has NaN for "since".
export function findIncidents(fabric, past) {
  const found = [];
  findDeadPorts(fabric, past, findDeadSwitches(fabric, found), found);
  findBadCables(fabric, past, found);
  return found.sort(compareIncidents);
}
