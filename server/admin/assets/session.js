// The sign-in form, and the session key, which localStorage keeps from other ports.

const storageName = 'devspace-panel-key';
const byId = id => document.getElementById(id);

export const sessionKey = () => localStorage.getItem(storageName);

// request gives the text of the answer, or throws an error that the Owner can read.
export async function request(url, form) {
  const key = sessionKey();
  let response, text;
  try {
    response = await fetch(url, {method: form ? 'POST' : 'GET', body: form, headers: {'X-Panel-Key': key}});
    text = await response.text();
  } catch {
    throw new Error('The server does not answer. Is it still running?');
  }
  if (response.ok) return text;
  if (response.status === 401) {
    if (url !== '/session' && key === sessionKey()) localStorage.removeItem(storageName);
    showSignIn(text);
  }
  const restarting = response.status === 503 && response.headers.has('Retry-After');
  throw new Error(restarting ? 'The server is starting or stopping. Try again in a moment.' : text);
}

// showSignIn hides the page without emptying it, so that unsaved edits outlast a new sign-in.
export function showSignIn(reason = '') {
  for (const dialog of document.querySelectorAll('dialog')) dialog.close('');
  byId('panel').hidden = true;
  byId('door').hidden = false;
  byId('refusal').textContent = reason;
  byId('refusal').hidden = !reason;
  byId('sign-in').password.select();
}

// guard calls enter whenever the browser has signed in.
export function guard(enter) {
  function open() {
    byId('sign-in').reset();
    byId('door').hidden = true;
    byId('panel').hidden = false;
    enter();
  }
  async function signIn(proof) {
    try {
      localStorage.setItem(storageName, await request('/session', new URLSearchParams(proof)));
    } catch (error) {
      // A link that is clicked twice does no harm to the session that it began.
      if (!proof.link || !sessionKey()) return showSignIn(error.message);
    }
    open();
  }
  function followLink() {
    const link = new URLSearchParams(location.hash.slice(1)).get('link');
    if (link) {
      history.replaceState(null, '', location.pathname + location.search);
      signIn({link});
    }
    return link;
  }
  byId('sign-in').addEventListener('submit', event => {
    event.preventDefault();
    signIn({password: event.target.password.value});
  });
  byId('sign-out').addEventListener('click', async () => {
    await request('/session/end', new URLSearchParams()).catch(() => {}); // without its key, the session is of no use anyway
    localStorage.removeItem(storageName);
    location.reload();
  });
  addEventListener('hashchange', followLink);
  addEventListener('storage', event => {
    if (event.key === storageName) event.newValue ? open() : showSignIn();
  });
  if (!followLink()) sessionKey() ? open() : showSignIn();
}
