// Starts the panel, and sends its forms. A form's answer replaces the nearest part, unless the form has:
//
//   data-into="CSS"    the part that it replaces
//   data-dialog        it opens in the dialog, which closes on an answer with data-done
//   data-toast         it is a short message, and the page is then brought up to date
//   data-confirm="Q"   ask first; with data-safe, without the colour of danger

import {guard, request} from './session.js';
import {addresses, complain, fill, load, refresh} from './parts.js';
import {offerNotifications} from './notify.js';

const panel = document.getElementById('panel'), main = panel.querySelector('main');
const sheet = document.getElementById('sheet'), toast = document.querySelector('#toast > div');
let fading;

function confirmed(form, action) {
  const dialog = document.getElementById('confirm');
  dialog.querySelector('p').textContent = form.dataset.confirm;
  Object.assign(dialog.querySelector('[value=yes]'), {textContent: action, className: 'safe' in form.dataset ? 'primary' : 'danger'});
  dialog.returnValue = '';
  dialog.showModal();
  return new Promise(resolve => dialog.addEventListener('close', () => resolve(dialog.returnValue === 'yes'), {once: true}));
}

function showToast(html) {
  clearTimeout(fading);
  fill(toast, html);
  if (toast.querySelector('.ok')) fading = setTimeout(showToast, 10_000, ''); // a refusal stays until it has been read
}

function targetOf(form) {
  if ('toast' in form.dataset) return toast;
  if ('dialog' in form.dataset) return sheet.firstElementChild;
  return form.closest('article')?.querySelector('[data-answer]') ?? form.closest(form.dataset.into ?? '[data-part]');
}

async function submit(form, button) {
  const fields = new URLSearchParams(new FormData(form)), part = targetOf(form);
  const posts = form.getAttribute('method') === 'post', url = form.getAttribute('action') + (posts ? '' : `?${fields}`);
  if (form.dataset.confirm && !await confirmed(form, button.textContent)) return;
  showToast('');
  try {
    const html = await request(url, posts ? fields : undefined);
    if (part === toast) return showToast(html);
    if (!posts) addresses.set(part, url);
    fill(part, html);
    if (part.querySelector('[data-done]')) {
      sheet.close();
      return showToast(html);
    }
    if ('dialog' in form.dataset) sheet.showModal();
    (part.querySelector('[aria-invalid=true]') ?? part.querySelector('[data-outcome], [autofocus]') ?? document.getElementById(button.id))?.focus();
    if (button.id === 'older') part.scrollIntoView();
  } catch (error) {
    complain('dialog' in form.dataset ? toast : part, error.message)?.focus();
  }
}

panel.addEventListener('submit', async event => {
  event.preventDefault();
  const form = event.target;
  const stale = 'toast' in form.dataset || sheet.contains(form) && form.getAttribute('method') === 'post';
  if (form.ariaBusy) return;
  form.ariaBusy = 'true';
  await submit(form, event.submitter ?? form.querySelector('button'));
  form.ariaBusy = null;
  if (stale) refresh();
});

// "Saved" is no longer true of a form that has been edited since.
main.addEventListener('input', event => event.target.form?.querySelector('.save .ok')?.remove());

addEventListener('beforeunload', event => {
  const edited = was => was.form.elements[was.name.slice('was:'.length)].value !== was.value;
  if (!panel.hidden && [...main.querySelectorAll('[name^="was:"]')].some(edited)) event.preventDefault();
});

async function copy(button) {
  const code = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = 'Copied';
  } catch {
    getSelection().selectAllChildren(code);
    button.textContent = 'Selected';
  }
  setTimeout(() => button.textContent = 'Copy', 2000);
}

panel.addEventListener('click', ({target}) => {
  if (target.matches('[data-copy]')) copy(target);
  if (target.matches('[data-close]')) sheet.close();
  if (target.matches('#toast > button')) showToast('');
});

document.addEventListener('visibilitychange', refresh);
main.dataset.part += location.search;
panel.addEventListener('entered', () => {
  load(main);
  offerNotifications();
}, {once: true});
guard(() => panel.dispatchEvent(new Event('entered')));
