// The Project card. Opening and resuming go through the model, which must read the Project's instructions itself.

const thenReadInstructions = " and a new operationId, then read every page of its instructions";

function taskRow(project, task) {
  const outcome = el("div", {role: "status"});
  const resume = () => askModel(outcome, "Resume the DevSpace Task that I chose", "project_control",
    {action: "resume", projectRef: project.projectRef, taskRef: task.taskRef}, thenReadInstructions);
  return el("li.task",
    el("div.row",
      el("div.grow", untrusted(task.title), el("p.small.muted", "Saved ", timestamp(task.updatedAt))),
      Object.assign(button("", "Resume", resume, `Resume ${task.title}`), {disabled: Boolean(project.offline)})),
    outcome);
}

function projectRow(project, worktree) {
  const {projectRef} = project;
  const outcome = el("div", {role: "status"});
  const panel = el("div.panel");
  const count = el("span", plural(project.resumableTaskCount, "Task"));
  let preloadedTasks = project.tasks;
  const tasksToggle = disclosure(count, panel, async () => {
    const [now] = preloadedTasks ? [project] : (await callTool("list_projects", {projectRef})).projects;
    preloadedTasks = undefined;
    count.textContent = plural(now.resumableTaskCount, "Task");
    return now.tasks?.length
      ? shortList(now.tasks, "Task", (task) => taskRow(now, task)).node
      : emptyNotice("No saved Tasks. Choose New task, and ask ChatGPT to save its progress as it goes.");
  });
  tasksToggle.ariaDescription = project.label;
  if (preloadedTasks) tasksToggle.click();
  const start = () => askModel(outcome, "Start a new DevSpace task in the Project that I chose", "project_control",
    {action: "open", projectRef, ...(worktree.checked && {checkoutKind: "worktree"})}, thenReadInstructions);
  return el("li.project",
    el("div.row",
      el("div.grow", el("strong", untrusted(project.label)),
        project.offline && el("p.small.warning", "Offline. Start its runner to work here.")),
      el("div.row", tasksToggle,
        Object.assign(button("", "New task", start, `New task in ${project.label}`),
          {disabled: Boolean(project.offline)}))),
    outcome, panel);
}

function renderProjects({projects, truncated}, {projectRef}) {
  const heading = el("h1", {tabIndex: -1}, projectRef ? "Project" : "Projects");
  if (!projects.length) {
    const text = "No approved Project is available. Restore its folder, or connect DevSpace again and approve one.";
    return [heading, emptyNotice(text)];
  }
  const worktree = el("input", {type: "checkbox"});
  const list = el("div");
  const filter = el("input", {type: "search", placeholder: "Filter by name", ariaLabel: "Filter Projects by name"});
  filter.oninput = () => {
    const wanted = filter.value.trim().normalize().toLowerCase();
    const found = projects.filter(({label}) => label.normalize().toLowerCase().includes(wanted));
    fill(list, found.length
      ? shortList(found, "Project", (project) => projectRow(project, worktree)).node
      : emptyNotice("No Project has that name. Clear the filter, or connect DevSpace again to approve more."));
  };
  filter.oninput();
  const showAll = async () => {
    try {
      fill(main, renderProjects(await callTool("list_projects", {}), {})).querySelector("h1").focus();
    } catch (error) {
      fill(outcome, errorNotice(error.message));
    }
  };
  const outcome = el("div", {role: "status"});
  const threads = el("div.threads");
  return [
    el("header.row", el("div.grow", heading),
      projects.length > 6 && filter, projectRef && button(".quiet", "All Projects", showAll)),
    outcome,
    list,
    truncated && el("p.small.muted",
      `Only the first ${projects.length} Projects are listed. Connect again with fewer to see the others.`),
    el("label.option.small.muted", worktree, "Start new tasks in a Git worktree, apart from my files"),
    el("section", el("h2", disclosure("Your Threads", threads, () => loadThreads(projects, projectRef))), threads),
  ];
}

connect("devspace-projects", renderProjects);
