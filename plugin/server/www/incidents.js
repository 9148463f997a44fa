// Words the faults that the server has open. It has decided which of them explains which.

import { cableAddress, cableName, endName, hostAddress, switchAddress } from './addresses.js';
import { portsWithIt } from './hostlist.js';
import { capital, number, rate } from './words.js';

// From the worst on, each with its condition and the words with which it is counted.
export const KINDS = {
  switch: ['down', 'switch is down', 'switches are down'],
  host: ['down', 'host is down', 'hosts are down'],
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

// The view and the master have their own place on the page, and so no kind.
function kindOf(fault) {
  const [subject, what] = fault.type.split('.');
  if (subject === 'link') return what;
  if (fault.host) return fault.reason === 'no_answer' ? 'crash' : 'host';
  return subject === 'host' ? 'port' : subject;
}

function addressOf(fault, kind) {
  if (kind === 'switch') return switchAddress(fault.switch);
  return fault.type.startsWith('link.') ? cableAddress(fault.port) : hostAddress(fault.port);
}

// Gives a title and a sentence.
function describe(fabric, { fault, kind, victims }) {
  if (kind === 'switch') {
    return [`Switch ${fabric.nameOf(fault.switch)} is down`,
      victims.length ? portsWithIt(victims, 'down') : 'No path reaches it'];
  }
  if (fault.type.startsWith('link.')) {
    const cable = fabric.cableAt(fault.port);
    return [cableName(fabric, fault),
      cable?.problems.includes(kind) ? explainProblem(fabric, cable, kind) : capital(fault.text)];
  }
  const colon = fault.text.lastIndexOf(': ');
  const cause = colon < 0 ? fault.text : capital(fault.text.slice(colon + 2));
  if (kind === 'port' && fault.host_ports > 1) return [fault.text.slice(0, colon), cause];
  return [`${fabric.nameOf(fault.port)} ${kind === 'crash' ? 'has crashed' : 'is down'}`, cause];
}

function compareIncidents(a, b) {
  return Boolean(a.silence) - Boolean(b.silence) || ORDER.indexOf(a.kind) - ORDER.indexOf(b.kind) ||
    b.victims.length - a.victims.length || (b.since || 0) - (a.since || 0);
}

// The worst come first. One whose beginning is not known has NaN for "since". The words are made
// only for the few that are shown, as there may be thousands.
export function findIncidents(fabric, faults) {
  const ids = new Set(faults.map((fault) => fault.id));
  const incidents = new Map();
  for (const fault of faults.filter((f) => !ids.has(f.cause) && KINDS[kindOf(f)])) {
    const kind = kindOf(fault);
    const incident = {
      fault, kind, silence: fault.silence, since: Date.parse(fault.from), victims: [],
      address: addressOf(fault, kind), describe: () => describe(fabric, incident),
    };
    incidents.set(fault.id, incident);
  }
  for (const fault of faults.filter((f) => f.type === 'port.down' && f.blame === 'switch')) {
    incidents.get(fault.cause)?.victims.push(fault.port);
  }
  return [...incidents.values()].sort(compareIncidents);
}
