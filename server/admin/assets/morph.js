// Brings a part up to date in place, so that what the Owner has opened, scrolled, selected or typed stays.

const isSame = (a, b) => a.nodeName === b.nodeName && a.id === b.id && a.dataset?.part === b.dataset?.part;

// morph makes the children of old like those of fresh. It leaves the content of an inner part
// alone, and calls outdated with it if its data-version has changed.
export function morph(old, fresh, outdated) {
  const keyed = new Map([...old.children].filter(child => child.id).map(child => [child.id, child]));
  const wanted = new Set([...fresh.children].map(child => child.id));
  for (const [id, child] of keyed) if (!wanted.has(id)) child.remove();
  let next = old.firstChild;
  for (const node of [...fresh.childNodes]) {
    if (isBlank(node) && !isBlank(next)) {
      old.insertBefore(node, next);
      continue;
    }
    // Moving an element would reset its scrolling, so the blanks before it go instead.
    while (!isBlank(node) && isBlank(next)) next = removeAndStep(next);
    const match = node.id ? keyed.get(node.id) : next;
    if (!match || !isSame(match, node)) {
      old.insertBefore(node, next);
      continue;
    }
    if (match === next) next = next.nextSibling;
    else old.insertBefore(match, next);
    update(match, node, outdated);
  }
  while (next) next = removeAndStep(next);
}

const isBlank = node => node?.nodeType === Node.TEXT_NODE && !node.data.trim();

function removeAndStep(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

function update(old, fresh, outdated) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    // Appending keeps a selection in output that is still growing.
    if (fresh.data.startsWith(old.data)) old.appendData(fresh.data.slice(old.data.length));
    else old.data = fresh.data;
    return;
  }
  const changed = old.dataset.version !== fresh.dataset.version;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === 'open' || name === 'aria-busy' || old.getAttribute(name) === fresh.getAttribute(name)) continue;
    if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    else old.removeAttribute(name);
  }
  if (!('part' in old.dataset)) morph(old, fresh, outdated);
  else if (changed) outdated(old);
}
