// The card's side of MCP Apps: JSON-RPC with the parent window.

const hostVariables = {
  "--color-background-primary": "--surface",
  "--color-background-secondary": "--sunken",
  "--color-text-primary": "--text",
  "--color-text-secondary": "--muted",
  "--color-border-primary": "--border",
  "--font-sans": "--sans",
  "--font-mono": "--mono",
};

// A tool's own advice is worded for the model. These are for the user.
const advice = {
  insufficient_scope: "Connect DevSpace again and approve that permission.",
  project_not_authorized: "Connect DevSpace again and approve it.",
  project_unavailable: "Restore the folder, or choose another Project.",
  project_execution_required: "Ask ChatGPT to open a Project first.",
  project_thread_not_found: "Open the list of Threads again.",
  project_busy: "Wait for it, or pause the Thread to stop it.",
  repository_review_unavailable: "Ask ChatGPT to show the patches that it applied instead.",
  runner_offline: "Start the runner and try again.",
  thread_revision_conflict: "Check its status and try again.",
  tool_failed: "Try again, or look in the DevSpace log.",
};

const pendingRequests = new Map();
let lastId = 0;
let tornDown = false;

const send = (message) => parent.postMessage({jsonrpc: "2.0", ...message}, "*");

function request(method, params) {
  return new Promise((resolve, reject) => {
    pendingRequests.set(++lastId, {resolve, reject});
    send({id: lastId, method, params});
  });
}

// toolError turns the text of a failed call into an error for the user. The first line is
// "<code>: <cause> <way out>". Further lines hold data for the model, and are not shown.
function toolError(text, {code, recovery} = {}) {
  const [, codeInText, line] = /^(?:([a-z_]+): )?(.*)/.exec(text);
  code ??= codeInText;
  if (!Object.hasOwn(advice, code)) return Object.assign(new Error(line), {code});
  // Without the error's data, the way out is known only as the line's last sentence.
  const cause = recovery ? line.replace(recovery, "").trim() : /^(.*[.?!]) [A-Z]/.exec(line)?.[1] ?? line;
  return Object.assign(new Error(`${cause} ${advice[code]}`), {code});
}

// hostError makes the error for a request that the host rejected. ChatGPT also rejects a failed tool call,
// and quotes its text as Python does: "RuntimeException: … [TextContent(type='text', text='…', …)]".
function hostError(message) {
  const quoted = /TextContent\(type='text', text=(['"])((?:\\.|(?!\1)[^\\])+)/.exec(message)?.[2];
  if (!quoted) return new Error("The chat could not reach DevSpace. Check that DevSpace is running, and try again.");
  const escapes = {n: "\n", r: "\r", t: "\t"};
  return toolError(quoted.replace(/\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4}|.)/g, (_, escape) =>
    escape.length > 1 ? String.fromCodePoint(parseInt(escape.slice(1), 16)) : escapes[escape] ?? escape));
}

// dataOf returns a tool result's data, or throws its error.
function dataOf(result) {
  const data = result?.structuredContent;
  if (data && !result.isError) return data;
  const text = result?.content?.find((block) => block.type === "text")?.text ?? "DevSpace sent nothing to show.";
  throw toolError(text, data?.error);
}

// chat is the handle in the call that made this card. Only a host that names no chat itself has one.
let chat;
const callTool = async (name, input) =>
  dataOf(await request("tools/call", {name, arguments: chat ? {...input, chat} : input}));

// askModel sends a chat message in the user's name. So that no untrusted text gets into it, input may hold only
// references that DevSpace made, never a name or a title. The result is shown in the element outcome.
async function askModel(outcome, purpose, tool, input, then = "") {
  if (!Object.values(input).every((token) => /^[\w.-]+$/.test(token))) {
    return fill(outcome, errorNotice("This card's data is not valid. Ask ChatGPT to show it again."));
  }
  const text = `${purpose}: call ${tool} with ${JSON.stringify(input)}${then}.`;
  const answer = await request("ui/message", {role: "user", content: [{type: "text", text}]})
    .catch(() => ({isError: true}));
  fill(outcome, answer?.isError
    ? el("div.notice.warning", "The chat did not take the message. Send it yourself:", el("pre.copy", text))
    : el("p.small.ok", "Sent to the chat."));
}

function applyHostStyle({theme, styles} = {}) {
  const root = document.documentElement;
  if (theme) root.dataset.theme = theme;
  if (!styles?.variables) return;
  for (const [theirs, ours] of Object.entries(hostVariables)) {
    root.style.setProperty(ours, styles.variables[theirs] ?? "");
  }
}

function reportHeight() {
  let reported;
  new ResizeObserver(() => {
    const height = Math.ceil(document.body.getBoundingClientRect().height);
    if (height !== reported && !tornDown) send({method: "ui/notifications/size-changed", params: {height}});
    reported = height;
  }).observe(document.body);
}

// connect does the handshake with the host. When the tool's result arrives, it shows render(data, input).
async function connect(name, render) {
  let input = {};
  const handlers = new Map(Object.entries({
    "ping": () => {},
    "ui/resource-teardown": () => (tornDown = true),
    "ui/notifications/host-context-changed": applyHostStyle,
    "ui/notifications/tool-input": (params) => ({chat} = input = params?.arguments ?? {}),
    "ui/notifications/tool-cancelled": () =>
      fill(main, emptyNotice("The call was cancelled. Ask ChatGPT to try again.")),
    "ui/notifications/tool-result": (result) => {
      try {
        fill(main, render(dataOf(result), input));
      } catch (error) {
        fill(main, errorNotice(error.message));
      }
    },
  }));
  addEventListener("message", ({source, data}) => {
    if (source !== parent || data?.jsonrpc !== "2.0") return;
    const {id, method, params, result, error} = data;
    if (method === undefined) {
      const call = pendingRequests.get(id);
      pendingRequests.delete(id);
      return error ? call?.reject(hostError(error.message)) : call?.resolve(result);
    }
    handlers.get(method)?.(params);
    if (id === undefined) return;
    send(handlers.has(method) ? {id, result: {}} : {id, error: {code: -32601, message: "Method not found"}});
  });
  try {
    const host = await request("ui/initialize",
      {protocolVersion: "2026-01-26", appInfo: {name, version: "1"}, appCapabilities: {}});
    applyHostStyle(host.hostContext);
  } catch {
    return fill(main, errorNotice("This chat cannot show DevSpace's cards. The tools work without them."));
  }
  send({method: "ui/notifications/initialized", params: {}});
  reportHeight();
}
