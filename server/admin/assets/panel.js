// Fills the page with parts that the server renders. The templates steer it with attributes:
//
//   data-part="URL"    holds that URL's HTML; with data-lazy, from when it is scrolled near
//   data-every="N"     inside a part: fetch the part again after N seconds
//   data-confirm="Q"   on a form: ask first
//   data-into="CSS"    on a form: the part that its answer replaces, if not the nearest

import {guard, request} from './session.js';
import {watchActivity} from './activity.js';

const panel = document.getElementById('panel');
const main = panel.querySelector('main');
const shown = new WeakMap(), timers = new WeakMap();

const nearby = new IntersectionObserver(entries => {
  for (const {target} of entries.filter(entry => entry.isIntersecting)) {
    nearby.unobserve(target);
    load(target);
  }
}, {rootMargin: '300px'});

function fill(part, html) {
  shown.set(part, html);
  part.innerHTML = html;
  for (const time of part.querySelectorAll('time[datetime]')) {
    const date = new Date(time.dateTime);
    time.title = date.toLocaleString();
    time.textContent = date.toLocaleString([], {month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit'});
  }
  for (const inner of part.querySelectorAll('[data-part]')) {
    if ('lazy' in inner.dataset) nearby.observe(inner);
    else if (inner.querySelector('[data-waiting]')) load(inner);
    else schedule(inner);
  }
  if (part.querySelector('#calls')) watchActivity();
}

async function load(part) {
  if (!part.isConnected) return;
  // Do not refresh a hidden page, or a part that the Owner is using.
  if (shown.has(part) && (document.hidden || panel.hidden) || part.querySelector('[aria-busy]')) return schedule(part);
  try {
    const html = await request(part.dataset.part);
    if (html !== shown.get(part)) fill(part, html);
    complain(part, '');
    schedule(part);
  } catch (error) {
    complain(part, error.message);
    if (!panel.hidden) schedule(part, 5);
    else panel.addEventListener('entered', () => load(part), {once: true});
  }
}

function schedule(part, seconds = part.querySelector(':scope > [data-every]')?.dataset.every) {
  clearTimeout(timers.get(part));
  if (seconds) timers.set(part, setTimeout(load, seconds * 1000, part));
}

function complain(part, text) {
  part.querySelector(':scope > [data-complaint]')?.remove();
  if (!text || panel.hidden) return;
  part.querySelector(':scope > [data-waiting]')?.remove();
  const note = Object.assign(document.createElement('p'), {className: 'notice danger lines', role: 'alert', tabIndex: -1, textContent: text.trim()});
  note.dataset.complaint = '';
  part.prepend(note);
  return note;
}

function confirmed(question, action) {
  const dialog = document.getElementById('confirm');
  dialog.querySelector('p').textContent = question;
  dialog.querySelector('[value=yes]').textContent = action;
  dialog.returnValue = '';
  dialog.showModal();
  return new Promise(resolve => dialog.addEventListener('close', () => resolve(dialog.returnValue === 'yes'), {once: true}));
}

async function submit(form) {
  const button = form.querySelector('button'), fields = new URLSearchParams(new FormData(form));
  const part = form.closest('article')?.querySelector('[data-answer]') ?? form.closest(form.dataset.into ?? '[data-part]');
  if (form.dataset.confirm && !await confirmed(form.dataset.confirm, button.textContent)) return;
  try {
    const action = form.getAttribute('action');
    fill(part, await (form.getAttribute('method') === 'post' ? request(action, fields) : request(`${action}?${fields}`)));
    (part.querySelector('[aria-invalid=true]') ?? part.querySelector('[data-outcome]') ?? document.getElementById(button.id))?.focus();
    if (button.id === 'older') part.scrollIntoView();
  } catch (error) {
    complain(part, error.message)?.focus();
  }
}

main.addEventListener('submit', async event => {
  event.preventDefault();
  const form = event.target;
  if (form.ariaBusy) return;
  form.ariaBusy = 'true';
  await submit(form);
  form.ariaBusy = null;
});

// "Saved" is no longer true of a form that has been edited since.
main.addEventListener('input', event => event.target.form?.querySelector('.save .ok')?.remove());

addEventListener('beforeunload', event => {
  const edited = was => was.form.elements[was.name.slice('was:'.length)].value !== was.value;
  if (!panel.hidden && [...main.querySelectorAll('[name^="was:"]')].some(edited)) event.preventDefault();
});

main.addEventListener('click', async ({target}) => {
  if (!target.matches('[data-copy]')) return;
  const code = target.previousElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    target.textContent = 'Copied';
  } catch {
    getSelection().selectAllChildren(code);
    target.textContent = 'Selected';
  }
  setTimeout(() => target.textContent = 'Copy', 2000);
});

main.dataset.part += location.search;
panel.addEventListener('entered', () => load(main), {once: true});
guard(() => panel.dispatchEvent(new Event('entered')));
