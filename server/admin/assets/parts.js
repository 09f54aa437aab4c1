// Fills the page with parts that the server renders. The templates steer it with attributes:
//
//   data-part="URL"    holds that URL's HTML; with data-lazy, from when it is scrolled near or unfolded
//   data-version="V"   on a part: fetch it again when the part around it brings another V
//   data-every="N"     on a part's child: fetch the part again after N seconds
//   data-tail          stays scrolled to its end while it grows
//   data-title         names the tab

import {request} from './session.js';
import {watchActivity} from './activity.js';
import {morph} from './morph.js';
import {showTimes} from './times.js';

const panel = document.getElementById('panel');
const shown = new WeakMap(), timers = new WeakMap(), latest = new WeakMap(), started = new WeakSet();
// addresses holds the URL of a part that one of its forms has turned to another page.
export const addresses = new WeakMap();

const nearby = new IntersectionObserver(entries => {
  for (const {target} of entries.filter(entry => entry.isIntersecting)) {
    nearby.unobserve(target);
    load(target);
  }
}, {rootMargin: '300px'});

// fill puts HTML in a part: in place of what it held or, with keep, by updating that.
export function fill(part, html, keep = false) {
  const template = Object.assign(document.createElement('template'), {innerHTML: html});
  const reading = [...part.querySelectorAll('[data-tail]')].filter(e => e.scrollHeight - e.scrollTop - e.clientHeight > 24);
  showTimes(template.content);
  if (keep) morph(part, template.content, inner => latest.has(inner) && load(inner));
  else part.replaceChildren(template.content);
  shown.set(part, html);
  latest.set(part, Symbol()); // an answer that is still on its way is older than this
  for (const tail of part.querySelectorAll('[data-tail]')) if (!reading.includes(tail)) tail.scrollTop = tail.scrollHeight;
  for (const inner of part.querySelectorAll('[data-part]')) start(inner);
  const title = part.querySelector('[data-title]');
  if (title) document.title = `${title.textContent} · DevSpace`;
  if (!keep && part.querySelector('#calls')) watchActivity();
  schedule(part);
}

function start(part) {
  if (started.has(part)) return;
  started.add(part);
  if ('lazy' in part.dataset) nearby.observe(part);
  else if (part.querySelector('[data-waiting]')) load(part);
  else schedule(part);
}

export async function load(part) {
  if (!part.isConnected) return;
  // Do not refresh a hidden page, or a part that the Owner is using.
  if (shown.has(part) && (document.hidden || panel.hidden) || part.querySelector('[aria-busy]')) return schedule(part, 1);
  const turn = Symbol();
  latest.set(part, turn);
  try {
    const html = await request(addresses.get(part) ?? part.dataset.part);
    if (latest.get(part) !== turn) return;
    if (part.querySelector('[aria-busy]')) return schedule(part, 1);
    complain(part, '');
    if (html !== shown.get(part)) return fill(part, html, shown.has(part));
    showTimes(part);
    schedule(part);
  } catch (error) {
    if (latest.get(part) !== turn) return;
    complain(part, error.message);
    if (!panel.hidden) schedule(part, 3);
    else panel.addEventListener('entered', () => load(part), {once: true});
  }
}

const interval = part => part.querySelector(':scope > [data-every]')?.dataset.every;

function schedule(part, seconds = interval(part)) {
  clearTimeout(timers.get(part));
  if (seconds) timers.set(part, setTimeout(load, seconds * 1000, part));
}

// refresh fetches now all that would be fetched later, so that the page shows what the Owner just did.
export function refresh() {
  for (const part of panel.querySelectorAll('[data-part]')) if (interval(part)) load(part);
}

export function complain(part, text) {
  part.querySelector(':scope > [data-complaint]')?.remove();
  // When the server is away, every part fails in the same way. Once is enough.
  const said = [...panel.querySelectorAll('main [data-complaint]')].some(note => note.textContent === text.trim());
  if (!text || panel.hidden || said && part.closest('main')) return;
  part.querySelector(':scope > [data-waiting]')?.remove();
  const note = Object.assign(document.createElement('p'), {className: 'notice danger lines', role: 'alert', tabIndex: -1, textContent: text.trim()});
  note.dataset.complaint = '';
  part.prepend(note);
  return note;
}
