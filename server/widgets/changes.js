// The change card. A file's lines are drawn only while it is open, and later pages are fetched only when asked for.

const linesAtOnce = 200;
const linesOpenAtFirst = 60;
const filesAtFirst = 10;
const pagesAtOnce = 8;
const changeTones = {added: ".ok", deleted: ".danger", renamed: ".warning"};
const sourceNames = {
  repository: "Uncommitted changes", chat: "Changes by this chat", apply_patch_history: "Patches from this chat",
};

const counts = ({additions, removals}) => additions + removals > 0 &&
  [el("span.ok", `+${additions.toLocaleString("en")}`), " ", el("span.danger", `−${removals.toLocaleString("en")}`)];

// Review matches the result's list of files (at most 50) with the diff's sections, which may name more files.
class Review {
  #reader;
  #byPath;
  #assignedSections = 0;

  constructor({files, diff}, source) {
    this.history = source === "apply_patch_history";
    this.files = (files ?? []).map((file) => ({...file, listed: true, sections: []}));
    this.#byPath = new Map(this.files.map((file) => [file.path, file]));
    this.#reader = new DiffReader({exact: source === "repository" || source === "chat", midway: !files});
    this.#addPage(diff);
  }

  async fetchPage() {
    // Two buttons may ask at once, and a page must be read only once.
    this.fetching ??= callTool("show_changes", {cursor: this.cursor})
      .then(({diff}) => this.#addPage(diff))
      .finally(() => (this.fetching = null));
    await this.fetching;
  }

  #addPage({patch, nextCursor}) {
    this.cursor = nextCursor;
    this.#reader.feed(patch, !nextCursor);
    for (const {sections} = this.#reader; sections[this.#assignedSections]?.named; this.#assignedSections++) {
      const section = sections[this.#assignedSections];
      if (section.path || section.rows.length) this.#fileOf(section).sections.push(section);
    }
  }

  // A patch may spell a path with "./", or from the root of the disk.
  #fileOf({path, previousPath, change}) {
    const parts = path.split("/").filter((part) => part && part !== ".");
    const spellings = parts.map((_, i) => parts.slice(i).join("/")).slice(0, path.startsWith("/") ? undefined : 1);
    const known = spellings.find((spelling) => this.#byPath.has(spelling));
    if (known) return this.#byPath.get(known);
    const file = {path, previousPath, change, sections: []};
    this.files.push(file);
    this.#byPath.set(spellings[0], file);
    return file;
  }

  rowsOf(file) {
    const separator = {kind: "note", text: "A later patch"};
    return file.sections.flatMap(({rows}, i) => (i && this.history ? [separator, ...rows] : rows));
  }

  // unfinished reports whether later pages may hold more of a file.
  unfinished(file) {
    if (!this.cursor) return false;
    return this.history || !file.sections.length || file.sections.at(-1) === this.#reader.sections.at(-1);
  }
}

// fetchMore fetches pages until enough() is true, and shows a failure in the element outcome.
async function fetchMore(review, outcome, enough) {
  fill(outcome);
  try {
    for (let pages = 0; review.cursor && pages < pagesAtOnce && !enough(); pages++) await review.fetchPage();
    if (review.cursor && !enough()) {
      fill(outcome, el("p.small.muted", "The diff is long, and that part is further on. Load more to go on."));
    }
  } catch (error) {
    const asked = el("div", {role: "status"});
    const ask = () =>
      askModel(asked, "Show me the next page of the DevSpace diff", "show_changes", {cursor: review.cursor});
    const why = {
      host_session_required: "The card cannot fetch the rest itself, because its calls are not tied to this chat.",
      project_execution_required:
        "The card cannot fetch the rest itself: its calls are not tied to this chat, or the Project is no longer open.",
      invalid_cursor: "The rest of this diff is no longer kept. Ask ChatGPT to show the changes again.",
    }[error.code];
    fill(outcome, el("div.notice.warning.stack", el("p", why ?? error.message),
      error.code !== "invalid_cursor" && el("div", button("", "Ask ChatGPT for the next page", ask)), asked));
  }
  review.onPages();
}

// fileBody draws a file's first lines, and returns a function that adds those of later pages.
function fileBody(review, file, body) {
  const lines = el("div.lines", {tabIndex: 0, role: "group", ariaLabel: `Diff of ${file.path}`});
  const note = el("p.small.muted");
  const outcome = el("div", {role: "status"});
  let wanted = linesAtOnce;
  const update = () => {
    const rows = review.rowsOf(file);
    lines.append(...drawLines(rows.slice(lines.children.length, wanted)));
    const left = rows.length - lines.children.length;
    const focused = document.activeElement === more;
    lines.hidden = !rows.length;
    more.hidden = !left && !review.unfinished(file);
    more.textContent = left ? `Show ${plural(Math.min(left, linesAtOnce), "more line")}` : "Load more of the diff";
    note.hidden = Boolean(rows.length);
    note.textContent = more.hidden ? "No lines to show." : "This file is further on in the diff.";
    if (focused && more.hidden) body.previousSibling.focus();
  };
  const more = button(".quiet", "", async () => {
    const drawn = lines.children.length;
    wanted = drawn + linesAtOnce;
    const enough = () => review.rowsOf(file).length > drawn || !review.unfinished(file);
    if (enough()) update();
    else await fetchMore(review, outcome, enough);
    if (drawn && lines.children[drawn]) lines.scrollTop = lines.children[drawn].offsetTop - 40;
  });
  fill(body, lines, note, more, outcome);
  update();
  return update;
}

const fileLabel = (file) => [
  el("span.grow.path", file.previousPath && el("span.muted", untrusted(file.previousPath), " → "),
    file.path ? untrusted(file.path) : "Continued from the page before"),
  changeTones[file.change] && el("span.badge" + changeTones[file.change], file.change),
];

// plainRow is a file of a result that has no diff.
const plainRow = (file) => el("li.file", el("div.plain", fileLabel(file), el("span.counts.small", counts(file))));

function fileRow(review, file, open) {
  const countsNode = el("span.counts.small");
  const body = el("div.body");
  let updateBody;
  const draw = () => {
    updateBody = details.open ? updateBody ?? fileBody(review, file, body) : null;
    if (!details.open) fill(body);
  };
  const details = el("details", {open, ontoggle: draw},
    el("summary", fileLabel(file), countsNode),
    body);
  file.update = () => {
    const count = (kind) => review.rowsOf(file).filter((row) => row.kind === kind).length;
    fill(countsNode, counts(file.listed ? file : {additions: count("added"), removals: count("removed")}));
    updateBody?.();
  };
  file.update();
  draw();
  return el("li.file", details);
}

// omissions describes the changes that the diff does not show, or shows last.
function omissions({filesLeftOut, largeFolders, nestedRepositories, sharedFiles, mixedPaths}) {
  const note = (...parts) => el("p.small.muted", ...parts);
  const names = (paths) => untrusted(paths.slice(0, 5).join(", ") + (paths.length > 5 ? ", …" : ""));
  return [
    filesLeftOut && note(`Too many to show: ${plural(filesLeftOut, "new file")}.`),
    largeFolders && note("Folders with many new files, which may belong in .gitignore: ",
      names(largeFolders.map(({path}) => path))),
    nestedRepositories && note("Not included, as they are repositories of their own: ", names(nestedRepositories)),
    sharedFiles && note("Not included, as you or another command may have changed them: ",
      names(sharedFiles.map(({path}) => path))),
    mixedPaths && note("May also show someone else's edit to the same lines: ", names(mixedPaths)),
  ];
}

function renderChanges(data, {source: asked, path, base, summaryOnly}) {
  const {summary, source = asked} = data;
  const header = el("header.row",
    el("h1.grow", {tabIndex: -1},
      base ? ["Changes since ", untrusted(base)] : sourceNames[source] ?? (data.files ? "Changes" : "Changes, continued"),
      path && [" in ", untrusted(path)]),
    summary.files > 0 && el("p.small", el("span.muted", plural(summary.files, "file"), " "), counts(summary)));
  if (!summary.files && !data.diff.patch) {
    return [header, emptyNotice(source === "apply_patch_history"
      ? "No patches yet. Ask ChatGPT to make a change, or to show the repository's changes."
      : "No changes. Ask ChatGPT to make one, and it will show here when you review again."), ...omissions(data)];
  }

  if (summaryOnly) return [header, shortList(data.files, "file", plainRow, filesAtFirst).node, ...omissions(data)];

  const review = new Review(data, source);
  let linesLeft = linesOpenAtFirst;
  const opensAtFirst = (file) => {
    const {length} = review.rowsOf(file);
    if (review.files.length === 1) return true;
    if (!length || length > linesLeft) return false;
    linesLeft -= length;
    return true;
  };
  const list = shortList(review.files, "file", (file) => fileRow(review, file, opensAtFirst(file)), filesAtFirst);
  linesLeft = 0; // files that are listed later start closed

  const outcome = el("div", {role: "status"});
  const missing = el("p.small.muted.grow");
  const more = button("", "Load more files", () => {
    const known = review.files.length;
    return fetchMore(review, outcome, () => review.files.length > known);
  });
  const footer = el("footer.row", missing, more);
  review.onPages = () => {
    for (const file of review.files) file.update?.();
    list.refresh();
    const left = summary.files - (data.filesLeftOut ?? 0) - review.files.length;
    const focused = document.activeElement === more;
    footer.hidden = !review.cursor || (Boolean(data.files) && left <= 0);
    missing.textContent = data.files ? `The diff goes on, with ${plural(left, "more file")}.` : "The diff goes on.";
    if (focused && footer.hidden) header.firstChild.focus();
  };
  review.onPages();
  return [header, list.node, footer, ...omissions(data), outcome];
}

// renderCard also offers the net diff of the chat, which the panel shows, beside a diff of the repository.
function renderCard(data, input) {
  const changes = renderChanges(data, input);
  if (data.source !== "repository") return changes;
  const outcome = el("div", {role: "status"});
  const show = (nodes) => fill(main, nodes).querySelector("h1").focus();
  const back = button("", "Back to the repository's changes", () => show(first));
  const forth = button("", "Show only this chat's changes", async () => {
    fill(outcome);
    try {
      show([...renderChanges(await callTool("show_changes", {cursor: "chat"}), {}), el("div.row", back)]);
    } catch (error) {
      if (["host_session_required", "project_execution_required"].includes(error.code)) {
        await askModel(outcome, "Show me this chat's changes", "show_changes", {source: "chat"});
      } else {
        fill(outcome, errorNotice(error.message));
      }
    }
  });
  const first = [...changes, el("div.row", forth), outcome];
  return first;
}

connect("devspace-changes", renderCard);
