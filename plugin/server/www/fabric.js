// The ports, cables and switches, as the stream has told them.
// An "end" is anything with a node_guid and a num: a port, or the port or peer of a cable.

import { shortName } from './words.js';

export const endKey = (end) => `${end.node_guid}:${end.num}`;

export const farEnd = (cable, end) =>
  (endKey(cable.port) === endKey(end) ? cable.peer : cable.port);

export class Fabric {
  constructor() {
    this.ports = new Map(); // by endKey
    this.switches = new Map(); // by GUID
    this.cables = new Set();
    this.cableByEnd = new Map();
    // The picture takes these two, and resets them.
    this.changedNodes = new Set();
    this.hasNewShape = true;
  }

  cableAt(end) {
    return this.cableByEnd.get(endKey(end));
  }

  portAt(end) {
    return this.ports.get(endKey(end));
  }

  // Those of its ends that are on hosts.
  portsOf(cable) {
    return cable.trunk ? [] : [this.portAt(cable.port), this.portAt(cable.peer)].filter(Boolean);
  }

  cablesOf(sw) {
    return Array.from({ length: sw.ports }, (_, i) =>
      this.cableAt({ node_guid: sw.node_guid, num: i + 1 }));
  }

  // The name of a switch, or else of the host.
  nameOf(end) {
    return end.host ?? this.portAt(end)?.host ?? this.deviceName(end);
  }

  // The name of a switch, or else of the adapter. A switch that is forgotten keeps its short name.
  deviceName(end) {
    const node = this.switches.get(end.node_guid) ?? end;
    return shortName(node.name ?? '') || end.node_guid;
  }

  touch(cable) {
    if (cable) this.changedNodes.add(cable.port.node_guid).add(cable.peer.node_guid);
  }

  removeCable(cable) {
    if (!cable) return;
    this.cables.delete(cable);
    this.cableByEnd.delete(endKey(cable.port));
    this.cableByEnd.delete(endKey(cable.peer));
    this.hasNewShape = true;
  }

  setCable(cable) {
    const [old, oldAtPeer] = [this.cableAt(cable.port), this.cableAt(cable.peer)];
    if (old && old === oldAtPeer) {
      this.cables.delete(old);
    } else {
      this.removeCable(old);
      this.removeCable(oldAtPeer);
      this.hasNewShape = true;
    }
    this.cables.add(cable);
    this.cableByEnd.set(endKey(cable.port), cable).set(endKey(cable.peer), cable);
    this.touch(cable);
  }

  setSwitch(sw) {
    const old = this.switches.get(sw.node_guid);
    if (old?.name !== sw.name || old?.ports !== sw.ports) this.hasNewShape = true;
    this.switches.set(sw.node_guid, sw);
    this.changedNodes.add(sw.node_guid);
  }

  forgetSwitch(guid) {
    if (this.switches.has(guid)) {
      this.cablesOf(this.switches.get(guid)).forEach((cable) => this.removeCable(cable));
    }
    this.switches.delete(guid);
    this.hasNewShape = true;
  }

  // Its port may have a new cable by now.
  forgetCable({ port, peer }) {
    if (this.cableAt(port) === this.cableAt(peer)) this.removeCable(this.cableAt(port));
  }

  take(frame) {
    if (frame.type === 'state') {
      this.ports.set(endKey(frame), frame);
      this.touch(this.cableAt(frame));
    } else if (frame.type === 'link') {
      this.setCable(frame);
    } else if (frame.type === 'switch') {
      this.setSwitch(frame);
    } else if (frame.type === 'port.forgotten') {
      this.ports.delete(endKey(frame.port));
      this.removeCable(this.cableAt(frame.port));
    } else if (frame.type === 'link.forgotten') {
      this.forgetCable(frame);
    } else if (frame.type === 'switch.forgotten') {
      this.forgetSwitch(frame.switch.node_guid);
    }
  }
}
