// A Thread's events. While Follow is ticked, the card polls for them; otherwise it calls only when the user clicks.

const keptEvents = 200;
const pagesAtOnce = 5;
const followWaitMs = 20000;
const maxEmptyPolls = 30;

function describeCommand({sessionId, exitCode, signal, timedOut, outOfMemory, outcomeUnknown, durationMs}) {
  const ending = timedOut ? "timed out" : outOfMemory ? "ran out of memory" : signal ? `was stopped by ${signal}`
    : outcomeUnknown || exitCode === undefined ? "ended, with no known result" : `exited with code ${exitCode}`;
  return `Command ${sessionId} ${ending}` + (durationMs >= 100 ? ` after ${(durationMs / 1000).toFixed(1)} s` : "");
}

function describeEvent(type, facts) {
  switch (type) {
    case "thread_created":
      return facts.checkoutKind === "worktree" ? "Started in a worktree" : "Started";
    case "patch_applied": {
      const paths = facts.paths ?? [];
      const named = escapeInvisible(paths.slice(0, 3).join(", ")) + (paths.length > 3 ? ", …" : "");
      return `Patched ${plural(facts.files, "file")}, +${facts.additions} −${facts.removals}: ${named}`;
    }
    case "steps_undone":
      return `Took back the changes to ${plural(facts.files, "file")}`;
    case "command_started":
      return `Command ${facts.sessionId} started`;
    case "command_completed":
      return describeCommand(facts);
    case "progress_saved":
      return facts.status === "completed" ? "Completed the Task" : `Saved progress, version ${facts.version}`;
    default:
      return type.replace(/^thread_/, "").replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());
  }
}

// activityLog shows the newest events first, and calls onNewEvents when polling finds some.
function activityLog(threadRef, onNewEvents) {
  const list = el("ol.events.small", {tabIndex: 0, ariaLabel: "Activity, newest first"});
  const outcome = el("div", {role: "status"});
  const follow = el("input", {type: "checkbox"});
  let cursor;
  let newest = 0;

  async function fetchPage(waitMs) {
    const page = await threadControl({action: "activity", threadRef, limit: 100, waitMs, ...(cursor && {cursor})});
    // A long poll and a catch-up that overlap can return the same events.
    const events = page.events.filter(({sequence}) => sequence > newest);
    if (events.length) [cursor, newest] = [page.nextCursor, events.at(-1).sequence];
    for (const {type, payload, createdAt} of events) {
      list.prepend(el("li", timestamp(createdAt), el("span", describeEvent(type, payload))));
    }
    while (list.children.length > keptEvents) list.lastChild.remove();
    newer.hidden = !page.hasMore;
    return events.length;
  }

  async function catchUp() {
    for (let pages = 0; pages === 0 || (!newer.hidden && pages < pagesAtOnce); pages++) await fetchPage(0);
  }
  const newer = button(".quiet", "Load newer events",
    () => catchUp().catch((error) => fill(outcome, errorNotice(error.message))));

  let onScreen = false;
  let waiting = false;
  const watcher = new IntersectionObserver((entries) => {
    onScreen = entries.at(-1).isIntersecting;
    keepFollowing();
  });

  function setFollowing(on, why) {
    follow.checked = on;
    fill(outcome, why);
    if (on) {
      watcher.observe(node);
      document.addEventListener("visibilitychange", keepFollowing);
    } else {
      watcher.disconnect();
      document.removeEventListener("visibilitychange", keepFollowing);
    }
  }
  follow.onchange = () => setFollowing(follow.checked);

  async function keepFollowing() {
    if (waiting) return;
    waiting = true;
    try {
      for (let emptyPolls = 0; follow.checked && onScreen && node.isConnected && !document.hidden && !tornDown;) {
        if (await fetchPage(followWaitMs)) {
          emptyPolls = 0;
          await onNewEvents();
        } else if (++emptyPolls === maxEmptyPolls) {
          setFollowing(false, el("p.small.muted", "Nothing has happened for a while, so the card stopped following."));
        }
      }
      if (!node.isConnected) setFollowing(false);
    } catch (error) {
      setFollowing(false, errorNotice(error.message));
    }
    waiting = false;
  }

  const node = el("div.activity",
    el("div.row", el("h3.grow", "Activity"), newer, el("label.option.small", follow, "Follow")), outcome, list);
  return {node, catchUp};
}
