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
  const row = (tag, cells) => html('tr', {}, cells.map((cell) => html(tag, {}, cell)));
  return html('table', {}, headings.length > 0 && html('thead', {}, row('th', headings)),
    html('tbody', {}, rows.filter(Boolean).map((cells) => row('td', cells))));
}

function copyAttributes(element, model) {
  for (const name of element.getAttributeNames()) {
    if (!model.hasAttribute(name)) element.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) element.setAttribute(name, value);
}

// Gives an element these children. What is unchanged stays, with its focus and its selection.
export function update(parent, ...children) {
  const wanted = flatten(children)
    .map((child) => (child instanceof Node ? child : new Text(child)));
  wanted.forEach((node, i) => {
    const old = parent.childNodes[i];
    if (!old) {
      parent.append(node);
    } else if (old.isEqualNode(node)) {
      return;
    } else if (old.nodeName === node.nodeName && old instanceof Element) {
      copyAttributes(old, node);
      update(old, [...node.childNodes]);
    } else {
      old.replaceWith(node);
    }
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}
