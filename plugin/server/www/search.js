// Finds the hosts, switches and cables that some text names, as "ibherald why" does.
// What is found is a list of { port }, { sw } or { end }.

import { endKey } from './fabric.js';
import { expand } from './hostlist.js';
import { shortName } from './words.js';

const TEXT_MAX = 16384;
// IPoIB's link-local address has the port's GUID with this bit flipped.
const UNIVERSAL_BIT = 1n << 57n;

const IPV4 = /(::ffff:)?(?<![\w.])(\d{1,3}(?:\.\d{1,3}){3})\b/g;

const guidKey = (value) => `guid ${BigInt(value).toString(16)}`;

// It is no number, no time and no small one in hexadecimal.
const isName = (word) => /[a-z]/.test(word) && !/^0x\w{1,4}$/.test(word);

function indexOf(fabric) {
  const index = new Map();
  const add = (key, target) => index.get(key)?.push(target) ?? index.set(key, [target]);
  for (const port of fabric.ports.values()) {
    const host = port.host?.toLowerCase();
    const keys = new Set([port.guid, port.node_guid, ...(port.aliases ?? [])].map(guidKey));
    if (host) keys.add(`host ${host}`).add(`host ${host.split('.')[0]}`);
    for (let i = 0; port.lid && i < 2 ** port.lmc; i++) keys.add(`lid ${port.lid + i}`);
    keys.forEach((key) => add(key, { port }));
  }
  for (const sw of fabric.switches.values()) {
    [guidKey(sw.node_guid), `lid ${sw.lid}`, `switch ${shortName(sw.name).toLowerCase()}`]
      .forEach((key) => add(key, { sw }));
  }
  return (key) => index.get(key) ?? [];
}

// The low 64 bits of a GID, or all of a GUID, in any of the tools' spellings.
function readGuid(text) {
  const digits = /^(?:0x)?(?:[0-9a-f]{16})?([0-9a-f]{16})$/.exec(text) ??
    /^(?:[hsr]-|0x)([0-9a-f]{5,16})$/.exec(text);
  if (digits) return BigInt(`0x${digits[1]}`);
  if (/^([0-9a-f]{2}:){7}([0-9a-f]{2}:){0,8}[0-9a-f]{2}$/.test(text) && !text.includes('::')) {
    return BigInt(`0x${text.replaceAll(':', '').slice(-16)}`);
  }
  if (!/^[0-9a-f]{0,4}(:[0-9a-f]{0,4}){2,7}$/.test(text)) return null;
  const tail = ['0', '0', '0', ...text.split('::').at(-1).split(':')].slice(-4);
  return BigInt(`0x${tail.map((group) => group.padStart(4, '0')).join('')}`);
}

class Search {
  constructor(fabric) {
    Object.assign(this, { fabric, lookUp: indexOf(fabric), found: [], taken: [],
      remarks: new Set() });
  }

  byHost(name) {
    const label = name.split('.')[0];
    // Sites call the IPoIB address of node05 something like node05-ib0.
    return [name, label, label.replace(/-(ib|ipoib|hsn)\d*$/, '')]
      .map((each) => this.lookUp(`host ${each}`)).find((targets) => targets.length) ?? [];
  }

  byGuid(text) {
    const guid = readGuid(text);
    if (guid === null) return [];
    const exact = this.lookUp(guidKey(guid));
    return exact.length || !text.includes(':') ? exact : this.lookUp(guidKey(guid ^ UNIVERSAL_BIT));
  }

  bySwitch(name) {
    return this.lookUp(`switch ${shortName(name)}`);
  }

  byNode(text) {
    const lid = /^(?:lid *[=: ] *)?(0x[0-9a-f]{1,4}|\d{1,5})$/.exec(text);
    const [, label, name = text] = /^(host|switch|guid|gid) *[=:] *(.+)$/.exec(text) ?? [];
    if (lid) return this.lookUp(`lid ${Number(lid[1])}`);
    if (label === 'switch') return [...this.bySwitch(name), ...this.byGuid(name)];
    if (label === 'host') return this.byHost(name);
    if (/^[\d.]+$/.test(name)) return this.lookUp(`host ${name}`);
    const hosts = expand(name).flatMap((each) => this.byHost(each));
    return [...this.byGuid(name), ...this.bySwitch(name), ...hosts];
  }

  byCable(text) {
    const [, name, num] = /^(.+?)(?::| port )(\d{1,3})$/.exec(text) ?? [];
    return (name ? this.byNode(name) : [])
      .map(({ sw, port }) => ({ end: { node_guid: (sw ?? port).node_guid, num: Number(num) } }))
      .filter(({ end }) => this.fabric.cableAt(end));
  }

  // Returns whether it names anything.
  take(text) {
    const nodes = this.byNode(text);
    const targets = nodes.length ? nodes : this.byCable(text);
    this.found = this.found.concat(targets);
    if (targets.length) this.taken.push(text);
    return targets.length > 0;
  }

  remarkOnAddresses(line) {
    for (const [, mapped, address] of line.matchAll(IPV4)) {
      if (/^(127\.|0\.0\.0\.0)/.test(address) || this.take(address)) continue;
      this.remarks.add(mapped ? `::ffff:${address} is a RoCE address, and no InfiniBand GID.` :
        `A page cannot look up ${address}. Run: ibherald why ${address}`);
    }
  }

  // In a line, a number alone is a queue pair's or a process's as likely as a LID.
  takeLine(line) {
    const lids = /(?<![a-z])(?:[a-z]?|dest|remote)lid["']? *[=: ] *(0x[0-9a-f]+|\d+)/g;
    for (const [, lid] of line.matchAll(lids)) this.take(`lid ${Number(lid)}`);
    this.remarkOnAddresses(line);
    for (const [word] of line.matchAll(/(?:[\w.:;/-]|\[[\d,-]+\])+/g)) {
      const whole = word.replace(/^[.-]+|[.:;-]+$/g, '');
      if (isName(whole) && this.take(whole)) continue;
      whole.split(/[:;/[\]]/).filter(isName).forEach((part) => this.take(part));
    }
  }

  takeList(text) {
    const items = text.match(/(?:[^\s,[]|\[[^\]]*\])+/g) ?? [];
    const trial = { found: this.found, taken: [...this.taken] };
    if (items.every((item) => this.take(item))) return true;
    Object.assign(this, trial);
    return false;
  }

  takePartsOfNames(text) {
    const has = (node) => node.name.toLowerCase().includes(text);
    this.found = [...[...this.fabric.switches.values()].filter(has).map((sw) => ({ sw })),
      ...[...this.fabric.ports.values()].filter(has).map((port) => ({ port }))];
    if (this.found.length) this.remarks.add('Nothing has that name, but these have it in theirs.');
  }
}

// A host is one result, however many of its ports were found.
function distinct(targets) {
  const firstOfHost = new Map();
  const seen = new Set();
  return targets.filter(({ port, sw, end }) => {
    const key = end ? endKey(end) : (sw ?? port).node_guid;
    const first = port?.host && firstOfHost.get(port.host);
    if (seen.has(key) || (first && first.name !== port.name)) return false;
    if (port) firstOfHost.set(port.host, port);
    return seen.add(key);
  });
}

// Gives what was found, the pieces of a line by which it was, and remarks.
export function search(fabric, given) {
  const text = given.trim().toLowerCase();
  const s = new Search(fabric);
  try {
    if (text.length > TEXT_MAX) throw new RangeError('A search may have 16,384 characters.');
    const isLine = !s.take(text) && !s.takeList(text);
    if (isLine) s.takeLine(text);
    if (!s.found.length && !s.remarks.size) s.takePartsOfNames(text);
    return { found: distinct(s.found), taken: isLine ? [...new Set(s.taken)] : [],
      remarks: [...s.remarks] };
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return { found: [], taken: [], remarks: [error.message] };
  }
}
