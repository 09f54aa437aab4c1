// Browser notifications. They come over a websocket, since a tab in the background may run no timer for minutes.

import {sessionKey} from './session.js';

const storageName = 'devspace-panel-notify';
const button = document.getElementById('notify');
const wanted = () => Notification.permission === 'granted' && localStorage.getItem(storageName) !== null;
let socket;

function listen() {
  if (socket || !wanted()) return;
  if (!sessionKey()) return setTimeout(listen, 5000);
  socket = new WebSocket(`ws://${location.host}/live?alerts`, ['devspace', sessionKey()]);
  socket.onmessage = event => {
    const {title, text} = JSON.parse(event.data).alert;
    // With a tag, several open tabs show it once.
    if (wanted()) new Notification(title, {body: text, tag: title + text, renotify: true}).onclick = () => focus();
  };
  socket.onclose = () => {
    socket = null;
    setTimeout(listen, 5000);
  };
}

function show() {
  const blocked = Notification.permission === 'denied';
  button.textContent = blocked ? 'Notifications blocked' : wanted() ? 'Notifications on' : 'Notify me';
  Object.assign(button, {hidden: false, disabled: blocked, ariaPressed: wanted()});
  listen();
}

export function offerNotifications() {
  if (!('Notification' in window)) return;
  button.addEventListener('click', async () => {
    if (wanted()) localStorage.removeItem(storageName);
    else if (await Notification.requestPermission() === 'granted') localStorage.setItem(storageName, '');
    show();
  });
  show();
}
