// Reads a diff, page by page, into a section for each file that it names.
//
// The repository's diff is well formed (exact). The history is the model's patches, joined as they were sent: the patch
// language or unified diffs, perhaps fenced or indented, with counts that may be wrong.

const noFile = "/dev/null";
const markerChanges = {Add: "added", Update: "modified", Delete: "deleted"};
const markerLine = /^(\s*)\*\*\* (Begin Patch|End Patch|End of File|(?:Add|Update|Delete) File|Move to):?(.*)/s;
const gitHeaderLine =
  /^(rename from|rename to|new file mode|deleted file mode|new mode|old mode|similarity index|index) (.*)/s;
const rowKinds = {"+": "added", "-": "removed", " ": "context"};

// fileName reads a name that may be quoted as Git does, or followed by a tab and a time.
function fileName(field) {
  const name = field.trim().split("\t")[0];
  if (!/^".*"$/s.test(name)) return name;
  const escapes = {a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v"};
  return name.slice(1, -1).replace(/((?:\\[0-7]{3})+)|\\(.)/gs, (_, octals, letter) => octals
    ? new TextDecoder().decode(Uint8Array.from(octals.slice(1).split("\\"), (digits) => parseInt(digits, 8)))
    : escapes[letter] ?? letter);
}

class DiffReader {
  // A section is {path, previousPath, change, rows, named}. named is set once later lines cannot change its path.
  // A row is {kind, text, oldLine, newLine, cr}.
  sections = [];
  #exact;
  #unread = "";
  #section;
  #hunk;
  #inPatchLanguage = false;
  #indent = "";
  #blanks = 0;

  // With midway, the text is a later page, and starts inside a file whose name is not known.
  constructor({exact, midway}) {
    this.#exact = exact;
    if (!midway) return;
    this.#startSection("", "modified");
    this.#hunk = {};
  }

  // feed takes a page. Unless it is the last, lines whose meaning depends on the next page wait for it.
  feed(text, last) {
    const lines = (this.#unread + text).split("\n");
    const partial = last && lines.at(-1) ? "" : lines.pop();
    let at = 0;
    while (at < lines.length && (last || at + 2 < lines.length || !/^\s*(---?|\*\*\*) /.test(lines[at]))) {
      at += this.#readLine(lines.slice(at, at + 3));
    }
    this.#unread = [...lines.slice(at), partial].join("\n");
    if (last && this.#section) this.#section.named = true;
  }

  #startSection(path, change) {
    if (this.#section) this.#section.named = true;
    this.#section = {path, change, rows: []};
    this.#hunk = undefined;
    this.#blanks = 0;
    this.sections.push(this.#section);
  }

  #add(row) {
    this.#section?.rows.push(row);
  }

  // readLine reads the first of three lines, and returns the number of lines that it used.
  #readLine(raw) {
    if (!this.#exact && !this.#inPatchLanguage) {
      const inHunk = this.#hunk && !(this.#hunk.oldLeft <= 0 && this.#hunk.newLeft <= 0);
      const start = /^(\s*)(?:\*\*\* Begin Patch|diff --git |--- .*\n\1\+\+\+ )/s.exec(raw.slice(0, 2).join("\n"));
      if (start && (!inHunk || !start[1])) this.#indent = start[1];
    }
    const unindent = (text) => (text.startsWith(this.#indent) ? text.slice(this.#indent.length) : text);
    const [line, next = "", third = ""] = raw.map((text) => unindent(text).replace(/\r$/, ""));
    if (!this.#exact && this.#readMarker(line, next)) return 1;
    const mayBeNames = line.startsWith("--- ") && next.startsWith("+++ ");
    if (mayBeNames && this.#readNames(fileName(line.slice(4)), fileName(next.slice(4)), third)) return 2;

    if (line.startsWith("diff --git ")) {
      // The names may hold spaces, but they are equally long unless later lines give them again.
      const names = line.slice("diff --git ".length);
      this.#startSection(fileName(names.slice(names.length >> 1)).replace(/^b\//, ""), "modified");
      this.#section.git = true;
      this.#inPatchLanguage = false;
    } else if (line.startsWith("@@")) {
      this.#startHunk(line);
    } else if (line === "") {
      this.#blanks++;
    } else if (line.startsWith("\\ ")) {
      this.#add({kind: "note", text: line.slice(2)});
    } else if (!this.#exact && line === "-- " && /^\d/.test(next)) {
      this.#hunk = undefined; // the signature of git format-patch
    } else if (rowKinds[line[0]] && this.#section && (this.#hunk || this.#inPatchLanguage)) {
      for (; this.#blanks > 0; this.#blanks--) this.#addHunkLine(" ");
      this.#addHunkLine(line, this.#exact && raw[0].endsWith("\r"));
    } else {
      this.#readOther(line);
    }
    return 1;
  }

  // readMarker reads a "*** " line of the patch language. An indented one may be context that only looks like a marker.
  #readMarker(line, next) {
    const [, padding, word, value] = markerLine.exec(line) ?? [];
    if (!word) return false;
    const nextLineAgrees = /^(@@|\*\*\* |$)/.test(next) || (word === "Add File" && next[0] === "+");
    if (padding && this.#hunk && !(this.#inPatchLanguage && nextLineAgrees)) return false;
    const change = markerChanges[word.split(" ")[0]];
    if (change) {
      this.#startSection(value.trim(), change);
    } else if (word === "Move to") {
      this.#rename(this.#section?.path, value.trim());
    } else if (word !== "End of File") {
      this.#hunk = undefined;
    }
    this.#inPatchLanguage = word !== "End Patch";
    return true;
  }

  #rename(previousPath, path) {
    if (this.#section) Object.assign(this.#section, {previousPath, path, change: "renamed"});
  }

  // readNames reads "--- old" and "+++ new", unless they are a removed "-- old" and an added "++ new".
  #readNames(oldName, newName, following) {
    const hunk = this.#hunk;
    if (this.#inPatchLanguage) return !hunk && following.startsWith("@@");
    const prefixed = oldName.startsWith("a/") && newName.startsWith("b/");
    const plain = prefixed || oldName === newName || oldName === noFile || newName === noFile;
    const startsHunk = following.startsWith("@@") && (hunk?.oldLeft !== 1 || hunk?.newLeft !== 1);
    if (hunk && (this.#exact || !(plain || startsHunk))) return false;

    const [from, to] = plain ? [oldName.replace(/^a\//, ""), newName.replace(/^b\//, "")] : [newName, newName];
    const path = newName === noFile ? from : to;
    if (hunk || !this.#section?.git || this.#section.path !== path) this.#startSection(path, "modified");
    if (oldName === noFile) this.#section.change = "added";
    else if (newName === noFile) this.#section.change = "deleted";
    else if (from !== to) this.#rename(from, to);
    return true;
  }

  #startHunk(line) {
    const numbers = /^@@+ *-(\d+)(?:,(\d+))? +\+(\d+)(?:,(\d+))?/.exec(line)
      ?.slice(1).map((digits) => Number(digits ?? 1)) ?? [];
    const [oldLine, oldLeft, newLine, newLeft] = numbers;
    this.#hunk = {oldLine, oldLeft, newLine, newLeft};
    this.#blanks = 0;
    if (line.trim() !== "@@" || this.#section?.rows.length) this.#add({kind: "hunk", text: line});
  }

  #addHunkLine(line, cr) {
    const hunk = (this.#hunk ??= {});
    const row = {kind: rowKinds[line[0]], text: line.slice(1), cr};
    if (hunk.oldLine !== undefined && row.kind !== "added") {
      row.oldLine = hunk.oldLine++;
      hunk.oldLeft--;
    }
    if (hunk.newLine !== undefined && row.kind !== "removed") {
      row.newLine = hunk.newLine++;
      hunk.newLeft--;
    }
    this.#section.named = true;
    this.#add(row);
  }

  // readOther reads Git's header lines. Any other text around a patch in the history is ignored.
  #readOther(line) {
    const [, word, value] = gitHeaderLine.exec(line) ?? [];
    const section = this.#section;
    this.#hunk = undefined;
    if (!word || !section?.git) {
      if (this.#exact || /^(Binary files |Not shown: )/.test(line)) this.#add({kind: "note", text: line});
    } else if (word === "rename from") {
      section.previousPath = fileName(value);
    } else if (word === "rename to") {
      this.#rename(section.previousPath, fileName(value));
    } else if (word.endsWith("file mode")) {
      section.change = word.startsWith("new") ? "added" : "deleted";
    } else if (word === "new mode") {
      this.#add({kind: "note", text: `The mode is now ${value}.`});
    }
  }
}
