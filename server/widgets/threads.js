// The user's Threads. Nothing is asked of the server until the list is opened.

const maxThreads = 100;
const statusTones = {active: ".ok", paused: ".warning"};
const threadActions = [
  {action: "pause", label: "Pause", status: "paused"},
  {action: "archive", label: "Archive", status: "archived"},
  {action: "complete", label: "Complete", status: "completed"},
  {action: "close", label: "Close", status: "closed"},
];

const threadControl = (input) => callTool("project_thread_control", input);

async function loadThreads(projects, projectRef) {
  const [{threads}, here] = await Promise.all([
    threadControl({action: "list", limit: maxThreads, ...(projectRef && {projectRef})}),
    // This only adds a badge, and a card's call may not name its chat.
    threadControl({action: "resolve"}).catch(() => ({})),
  ]);
  if (!threads.length) return emptyNotice("No Threads yet. Choose New task to start one.");
  const labels = new Map(projects.map((project) => [project.projectRef, project.label]));
  const row = (thread) => threadRow(thread, labels.get(thread.projectRef), thread.threadRef === here.thread?.threadRef);
  return [
    shortList(threads, "Thread", row).node,
    threads.length === maxThreads && el("p.small.muted", `These are the newest ${maxThreads}.`),
  ];
}

// warning returns the text that the user must confirm before an action, or false if there is none.
function warning(thread, action) {
  const stops = thread.status === "active";
  if (action !== "close") {
    return stops && "This stops the Thread's running commands, and its chat must open the Project again. " +
      "Files and saved Tasks stay.";
  }
  const ends = stops ? " Its chat must open the Project again." : "";
  return thread.checkoutKind === "worktree"
    ? "Closing removes this Thread's worktree, and its ignored files go with it, such as .env and build output. " +
      "A worktree with uncommitted changes is not removed. Commits and saved Tasks stay." + ends
    : "A closed Thread cannot be changed again. Files and saved Tasks stay." + ends;
}

function threadRow(thread, projectLabel, isHere) {
  const {threadRef} = thread;
  const title = el("span");
  const badges = el("div.row");
  const facts = el("p.small.muted");
  const checkpoint = el("div.stack");
  const actions = el("div.row", {role: "group", ariaLabel: "Change the Thread"});
  const outcome = el("div", {role: "status"});

  function show(now) {
    const changed = now.version !== thread.version || !actions.children.length;
    thread = now;
    fill(title, untrusted(thread.title || "Untitled"));
    fill(badges, isHere && thread.status === "active" && el("span.badge", "this chat"),
      el("span.badge" + (statusTones[thread.status] ?? ".muted"), thread.status));
    fill(facts, projectLabel && [untrusted(projectLabel), " · "],
      thread.checkoutKind === "worktree" && "worktree · ", timestamp(thread.updatedAt));
    const {cause, serverObserved, untrustedSummary} = thread.checkpoint ?? {};
    fill(checkpoint,
      cause && el("p", el("span.muted", "Last checkpoint: "), describeEvent(cause, serverObserved)),
      untrustedSummary && el("div", el("p.small.muted", "Saved progress, in the model's words"),
        el("p.summary", {tabIndex: 0, dir: "auto"}, untrustedSummary)));
    if (!changed) return;
    const choices = threadActions.filter(({status}) => thread.status !== "closed" && status !== thread.status);
    fill(actions, choices.map((choice) =>
      button(choice.action === "close" ? ".danger" : "", choice.label, (pressed) => confirmChange(choice, pressed))));
  }

  const refresh = async () => show((await threadControl({action: "status", threadRef})).thread);

  function confirmChange(choice, pressed) {
    // The user confirms the version that was shown. If the Thread changes meanwhile, the server refuses.
    const {version} = thread;
    const cost = warning(thread, choice.action);
    if (!cost) return change(choice, version);
    const cancel = button("", "Cancel", () => {
      fill(outcome);
      pressed.focus();
    });
    const confirm = button(choice.action === "close" ? ".danger" : ".primary", `${choice.label} Thread`,
      () => change(choice, version));
    const onkeydown = ({key}) => key === "Escape" && cancel.click();
    fill(outcome, el("div.notice.warning.stack", {onkeydown}, el("p", cost), el("div.row", confirm, cancel)));
    cancel.focus();
  }

  async function change({action, status}, ifMatch) {
    let failure;
    try {
      // The id depends only on the action and the version, so a retry after a lost answer does not repeat it.
      await threadControl({action, threadRef, ifMatch, operationId: `card-${action}-${threadRef}-${ifMatch}`});
      show({...thread, status, version: ifMatch + 1});
    } catch (error) {
      failure = error;
    }
    toggle.focus();
    // Reloading shows whether the change was made although its answer was lost. A failed reload is ignored.
    await Promise.allSettled([refresh(), activity.catchUp()]);
    fill(outcome, failure && thread.status !== status
      ? errorNotice(failure.message)
      : el("p.small.ok", `The Thread is ${status}.`));
  }

  let activity;
  const panel = el("div.panel.stack");
  const toggle = disclosure(title, panel, async () => {
    activity = activityLog(threadRef, refresh);
    await Promise.all([refresh(), activity.catchUp()]);
    return [checkpoint, actions, fill(outcome), activity.node];
  });
  show(thread);
  return el("li.thread", el("div.row", el("div.grow", toggle, facts), badges), panel);
}
