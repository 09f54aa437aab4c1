// The pieces that both cards are made of. Strings only ever become text nodes.

const main = document.querySelector("main");

// el("p.small.muted", {title}, ...children) makes an element. A child that is false or absent is left out.
function el(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  if (children[0]?.constructor === Object) Object.assign(node, children.shift());
  return fill(node, ...children);
}

function fill(node, ...children) {
  node.replaceChildren(...children.flat().filter(Boolean));
  return node;
}

// Characters that hide or reorder text are spelled out, so that a name or a line cannot pass for another.
const escapeInvisible = (text) =>
  text.replace(/[\0-\x08\x0a-\x1f\x7f\u200b\u202a-\u202e\u2066-\u2069\ufeff]/g,
    (c) => `‹U+${c.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}›`);

const untrusted = (text) => el("bdi", escapeInvisible(text));
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const errorNotice = (text) => el("p.notice.danger", {role: "alert"}, text);
const emptyNotice = (text) => el("p.empty", text);

// This shows a date, since "5 minutes ago" would go stale in a card that has no timers.
const timestamp = (time) =>
  el("time", {dateTime: time},
    new Date(time).toLocaleString(undefined, {month: "short", day: "numeric", hour: "numeric", minute: "2-digit"}));

// A button ignores presses while its action runs. It is not disabled, which would drop the keyboard's focus.
function button(kind, label, action, ariaLabel = null) {
  const node = el("button" + kind, {type: "button", ariaLabel}, label);
  node.onclick = async () => {
    if (node.ariaDisabled) return;
    node.ariaDisabled = "true";
    try {
      await action(node);
    } finally {
      node.ariaDisabled = null;
    }
  };
  return node;
}

// A disclosure has a panel filled each time it is opened, and emptied when it is closed.
function disclosure(label, panel, load) {
  panel.hidden = true;
  const toggle = button(".disclosure", label, async () => {
    panel.hidden = !panel.hidden;
    toggle.ariaExpanded = String(!panel.hidden);
    if (panel.hidden) return fill(panel);
    fill(panel, el("p.muted", {role: "status"}, "Loading…"));
    try {
      fill(panel, await load());
    } catch (error) {
      fill(panel, errorNotice(error.message));
    }
  });
  toggle.ariaExpanded = "false";
  return toggle;
}

// A long list shows its first rows, and builds the others when they are asked for.
function shortList(items, noun, row, first = 6) {
  const list = el("ul.rows");
  const grow = (count) => {
    const rows = items.slice(list.children.length, list.children.length + count).map(row);
    list.append(...rows);
    const left = items.length - list.children.length;
    more.hidden = left === 0;
    more.textContent = `Show ${plural(Math.min(left, 50), "more " + noun)}`;
    return rows[0];
  };
  const more = button(".quiet", "", () => grow(50).querySelector("button, summary").focus());
  grow(first);
  return {node: el("div", list, more), refresh: () => grow(Math.max(0, first - list.children.length))};
}
