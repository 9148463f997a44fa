// Builds elements. A string that is given as a child is always text, and never markup.

const SVG = 'http://www.w3.org/2000/svg';

export const byId = (id) => document.getElementById(id);

const flatten = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) element.setAttribute(name, value);
  }
  element.append(...flatten(children));
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS(SVG, tag), attributes, children);

export const link = (href, ...children) => html('a', { href }, children);

export const note = (...children) => html('p', { class: 'note' }, children);

export function table(headings, rows) {
  const row = (tag, cells) => {
    const element = html('tr', {}, cells.map((cell) => html(tag, {}, cell)));
    const address = element.querySelector('a')?.getAttribute('href');
    return fill(element, { 'data-key': address }, []);
  };
  return html('table', {}, headings.length > 0 && html('thead', {}, row('th', headings)),
    html('tbody', {}, rows.filter(Boolean).map((cells) => row('td', cells))));
}

function copyAttributes(element, model) {
  for (const name of element.getAttributeNames()) {
    if (!model.hasAttribute(name)) element.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) element.setAttribute(name, value);
}

// An element with a key stands for one subject, and is never turned into that of another.
const keyOf = (node) => node.getAttribute?.('data-key') ?? node.getAttribute?.('href') ?? null;

function patch(parent, wanted) {
  const keyed = new Map([...parent.children].map((child) => [keyOf(child), child]));
  const plain = [...parent.childNodes].filter((child) => !keyOf(child));
  const nodes = wanted.map((node) => {
    const old = keyOf(node) ? keyed.get(keyOf(node)) : plain.shift();
    keyed.delete(keyOf(node));
    if (old?.isEqualNode(node)) return old;
    if (old?.nodeName !== node.nodeName || !(old instanceof Element)) return node;
    copyAttributes(old, node);
    patch(old, [...node.childNodes]);
    return old;
  });
  const kept = new Set(nodes);
  [...parent.childNodes].filter((child) => !kept.has(child)).forEach((child) => child.remove());
  nodes.forEach((node, i) => {
    if (parent.childNodes[i] !== node) parent.insertBefore(node, parent.childNodes[i] ?? null);
  });
}

// Gives an element these children. What is unchanged stays, with its focus and its selection.
export function update(parent, ...children) {
  const focused = document.activeElement;
  const asNode = (child) => (child instanceof Node ? child : new Text(child));
  patch(parent, flatten(children).map(asNode));
  // An element loses the focus when it is moved.
  if (focused?.isConnected && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
}
