// Draws what the websocket says. All of it is untrusted, and goes in as text.

import {request, sessionKey} from './session.js';

const keptCalls = 200, keptCommands = 5, keptOutput = 100_000;
const byId = id => document.getElementById(id);
const clone = id => byId(id).content.firstElementChild.cloneNode(true);
const isToday = time => new Date(time).toDateString() === new Date().toDateString();
const clock = time => new Date(time).toLocaleString([], {
  hour: '2-digit', minute: '2-digit', second: '2-digit', hourCycle: 'h23', ...(!isToday(time) && {month: 'short', day: 'numeric'}),
});
const folderName = path => path.split('/').pop() || path;
// These would hide or reorder a part of a command line, so that it reads as another.
const spellOut = text => text.replace(/(?![\t\n])[\p{Bidi_Control}\p{Cc}\u200b\ufeff]/gu, c => `<U+${c.codePointAt(0).toString(16).toUpperCase().padStart(4, '0')}>`);

function setTexts(element, texts) {
  for (const [name, text] of Object.entries(texts)) element.querySelector(`[data-text=${name}]`).textContent = spellOut(text);
}

function setBadge(badge, text, tone = '') {
  badge.textContent = text;
  badge.className = `badge ${tone}`;
}

// Steps of the golden angle keep the chats' colours far apart.
const hues = new Map();

// A call outside any Project has only its chat's tag, and one from before a restart only its page's id.
const titlesByWork = new Map(), titlesByTag = new Map();

function nameChat(element) {
  const {dataset} = element, known = titlesByWork.get(dataset.work) ?? titlesByTag.get(dataset.chat);
  const chat = dataset.chat ||= known?.chat ?? '', badge = element.querySelector('.chat');
  const title = spellOut(known?.title ?? (chat && 'New chat'));
  if (badge.textContent !== title) badge.textContent = badge.title = title;
  if (!hues.has(chat)) hues.set(chat, 300 + hues.size * 137.5);
  badge.style.setProperty('--hue', hues.get(chat));
  if (dataset.work) badge.href = `/chats/${dataset.work}?tab=timeline`;
}

function tagChat(element, {chat, work = ''}) {
  Object.assign(element.dataset, {chat, work});
  nameChat(element);
}

function showTitles(titles) {
  for (const known of titles) {
    titlesByWork.set(String(known.work), known);
    titlesByTag.set(known.chat, known);
  }
  document.querySelectorAll('#calls > li, #commands > .command').forEach(nameChat);
}

function showCall(call) {
  let row = byId(`call-${call.id}`);
  if (!row) {
    row = Object.assign(clone('call'), {id: `call-${call.id}`});
    byId('calls').prepend(row);
    byId('calls').children[keptCalls]?.remove();
  }
  const duration = call.durationMs < 1000 ? `${call.durationMs} ms` : `${(call.durationMs / 1000).toFixed(1)} s`;
  setTexts(row, {
    time: clock(call.time), tool: call.tool, project: folderName(call.project), subject: call.subject, message: call.message,
    duration: call.outcome && duration,
  });
  tagChat(row, call);
  setBadge(row.querySelector('[data-text=outcome]'), call.ending || call.outcome || 'working',
    call.failed ? 'danger' : {'': 'warning', ok: 'ok'}[call.outcome] ?? 'danger');
}

function filterCalls() {
  const select = byId('chat'), rows = [...byId('calls').children];
  const names = new Map(rows.toReversed().map(row => [row.dataset.chat, row.querySelector('.chat').textContent]));
  names.delete('');
  for (const [chat, name] of names) {
    const option = [...select.options].find(known => known.value === chat) ?? select.appendChild(new Option(name, chat));
    if (option.textContent !== name) option.textContent = name;
  }
  for (const option of [...select.options].slice(1)) {
    if (!option.selected && !rows.some(row => row.dataset.chat === option.value)) option.remove();
  }
  for (const row of rows) row.hidden = select.value !== '' && row.dataset.chat !== select.value;
}

function showCommand(command) {
  let card = byId(`command-${command.session}`);
  if (!card) {
    card = Object.assign(clone('command'), {id: `command-${command.session}`});
    byId('commands').append(card); // last, so that no Stop button moves under the pointer
  }
  setTexts(card, {label: command.label, project: folderName(command.project), runner: command.runner, time: clock(command.startedAt)});
  tagChat(card, command);
  for (const name of ['runner', 'execution', 'session']) card.querySelector(`[name=${name}]`).value = command[name];
  card.querySelector('pre').textContent = '';
  setState(card, 'running', 'busy', false);
}

function setState(card, text, tone, over) {
  setBadge(card.querySelector('[data-text=state]'), text, tone);
  card.querySelector('form').hidden = over;
  card.classList.toggle('over', over);
  for (const old of [...byId('commands').querySelectorAll('.over')].filter(other => other !== card).slice(0, 1 - keptCommands)) old.remove();
}

function describe(ending) {
  if (!ending || ending.outcomeUnknown) return 'outcome unknown';
  if (ending.timedOut) return 'timed out';
  if (ending.outOfMemory) return 'out of memory';
  return ending.signal ? `stopped by ${ending.signal}` : `exit ${ending.exitCode}`;
}

function showOutput(card, {text, done, ending}, burst) {
  const pre = card.querySelector('pre');
  const atEnd = pre.scrollHeight - pre.scrollTop - pre.clientHeight < 24;
  if (burst) pre.append('\n[… a burst of output, of which this is the end …]\n');
  if (text) pre.append(text); // a node of its own, which leaves a selection alone
  if (pre.textContent.length > 2 * keptOutput || pre.childNodes.length > 2000) pre.textContent = pre.textContent.slice(-keptOutput);
  if (atEnd) pre.scrollTop = pre.scrollHeight;
  if (done) setState(card, describe(ending), ending?.exitCode === 0 ? 'ok' : 'danger', true);
  else if (ending) setState(card, `${describe(ending)}, running in the background`, 'busy', false);
}

function receive({calls, titles, session, command, output, burst, lost}) {
  if (titles) showTitles(titles);
  calls?.forEach(showCall);
  if (calls || titles) filterCalls();
  if (command) showCommand(command);
  if (output) showOutput(byId(`command-${session}`), output, burst);
  if (lost) setState(byId(`command-${session}`), lost, '', true);
}

function connect() {
  const socket = new WebSocket(`ws://${location.host}/live`, ['devspace', sessionKey()]);
  socket.onopen = () => {
    // The server begins again with all that it has, and after a restart its ids are new.
    byId('calls').replaceChildren();
    setBadge(byId('connection'), 'live', 'ok');
  };
  socket.onmessage = event => receive(JSON.parse(event.data));
  socket.onclose = () => {
    setBadge(byId('connection'), 'reconnecting', 'warning');
    for (const card of byId('commands').querySelectorAll('.command:not(.over)')) setState(card, 'out of reach', '', true);
    reconnect();
  };
}

// A websocket's failure does not say why, so a request finds out first whether the session has ended.
function reconnect() {
  setTimeout(() => byId('panel').hidden ? reconnect() : request('/parts/activity').then(connect, reconnect), 1000);
}

export function watchActivity() {
  byId('chat').addEventListener('change', filterCalls);
  connect();
}
