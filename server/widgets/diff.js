// Reads a diff, page by page, into a section for each file that it names.
//
// The repository's diff is exact. The history is what the model sent, end to end: the patch
// language or unified diffs, perhaps fenced or indented, with counts that may be wrong.

const noFile = "/dev/null";
const markerChanges = {Add: "added", Update: "modified", Delete: "deleted"};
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
  // A section is {path, previousPath, change, rows, named}. A row is {kind, text, oldLine, newLine, cr}.
  sections = [];
  #exact;
  #unread = "";
  #section;
  #hunk;
  #inEnvelope = false;
  #indent = "";
  #blanks = 0;

  // A diff that is joined midway starts inside a file whose name it does not know.
  constructor({exact, midway}) {
    this.#exact = exact;
    if (!midway) return;
    this.#begin("", "modified");
    this.#hunk = {};
  }

  // feed takes a page. Unless it is the last, what cannot be judged without the next is kept back.
  feed(text, last) {
    const lines = (this.#unread + text).split("\n");
    const partial = last && lines.at(-1) ? "" : lines.pop();
    let at = 0;
    while (at < lines.length && (last || at + 2 < lines.length || !/^\s*(---?|\*\*\*) /.test(lines[at]))) {
      at += this.#take(lines.slice(at, at + 3));
    }
    this.#unread = [...lines.slice(at), partial].join("\n");
    if (last && this.#section) this.#section.named = true;
  }

  #begin(path, change) {
    if (this.#section) this.#section.named = true;
    this.#section = {path, change, rows: []};
    this.#hunk = undefined;
    this.#blanks = 0;
    this.sections.push(this.#section);
  }

  #add(row) {
    this.#section?.rows.push(row);
  }

  // take reads the first of three lines, and gives the number of lines that it used.
  #take(raw) {
    if (!this.#exact && !this.#inEnvelope) {
      const inHunk = this.#hunk && !(this.#hunk.oldLeft <= 0 && this.#hunk.newLeft <= 0);
      const start = /^(\s*)(?:\*\*\* Begin Patch|diff --git |--- .*\n\1\+\+\+ )/s.exec(raw.slice(0, 2).join("\n"));
      if (start && (!inHunk || !start[1])) this.#indent = start[1];
    }
    const [line, next = "", third = ""] = raw.map((text) => text.slice(text.startsWith(this.#indent) ? this.#indent.length : 0).replace(/\r$/, ""));
    if (!this.#exact && this.#marker(line, next)) return 1;
    if (line.startsWith("--- ") && next.startsWith("+++ ") && this.#names(fileName(line.slice(4)), fileName(next.slice(4)), third)) return 2;

    if (line.startsWith("diff --git ")) {
      // The names may hold spaces, but they are equally long unless later lines give them again.
      const names = line.slice("diff --git ".length);
      this.#begin(fileName(names.slice(names.length >> 1)).replace(/^b\//, ""), "modified");
      this.#section.git = true;
      this.#inEnvelope = false;
    } else if (line.startsWith("@@")) {
      this.#startHunk(line);
    } else if (line === "") {
      this.#blanks++;
    } else if (line.startsWith("\\ ")) {
      this.#add({kind: "note", text: line.slice(2)});
    } else if (!this.#exact && line === "-- " && /^\d/.test(next)) {
      this.#hunk = undefined; // the signature of git format-patch
    } else if (rowKinds[line[0]] && this.#section && (this.#hunk || this.#inEnvelope)) {
      for (; this.#blanks > 0; this.#blanks--) this.#line(" ");
      this.#line(line, this.#exact && raw[0].endsWith("\r"));
    } else {
      this.#other(line);
    }
    return 1;
  }

  // marker reads a line of the patch language. A padded one may be context that only quotes a marker.
  #marker(line, next) {
    const [, padding, word, value] = /^(\s*)\*\*\* (Begin Patch|End Patch|End of File|(?:Add|Update|Delete) File|Move to):?(.*)/s.exec(line) ?? [];
    if (!word) return false;
    const borneOut = /^(@@|\*\*\* |$)/.test(next) || (word === "Add File" && next[0] === "+");
    if (padding && this.#hunk && !(this.#inEnvelope && borneOut)) return false;
    const change = markerChanges[word.split(" ")[0]];
    if (change) {
      this.#begin(value.trim(), change);
    } else if (word === "Move to") {
      this.#rename(this.#section?.path, value.trim());
    } else if (word !== "End of File") {
      this.#hunk = undefined;
    }
    this.#inEnvelope = word !== "End Patch";
    return true;
  }

  #rename(previousPath, path) {
    if (this.#section) Object.assign(this.#section, {previousPath, path, change: "renamed"});
  }

  // names reads "--- old" and "+++ new", unless they are a removed "-- old" and an added "++ new".
  #names(oldName, newName, following) {
    const hunk = this.#hunk;
    if (this.#inEnvelope) return !hunk && following.startsWith("@@");
    const prefixed = oldName.startsWith("a/") && newName.startsWith("b/");
    const plain = prefixed || oldName === newName || oldName === noFile || newName === noFile;
    if (hunk && (this.#exact || !(plain || (following.startsWith("@@") && (hunk.oldLeft !== 1 || hunk.newLeft !== 1))))) return false;

    const [from, to] = plain ? [oldName.replace(/^a\//, ""), newName.replace(/^b\//, "")] : [newName, newName];
    const path = newName === noFile ? from : to;
    if (hunk || !this.#section?.git || this.#section.path !== path) this.#begin(path, "modified");
    if (oldName === noFile) this.#section.change = "added";
    else if (newName === noFile) this.#section.change = "deleted";
    else if (from !== to) this.#rename(from, to);
    return true;
  }

  #startHunk(line) {
    const numbers = /^@@+ *-(\d+)(?:,(\d+))? +\+(\d+)(?:,(\d+))?/.exec(line)?.slice(1).map((digits) => Number(digits ?? 1)) ?? [];
    const [oldLine, oldLeft, newLine, newLeft] = numbers;
    this.#hunk = {oldLine, oldLeft, newLine, newLeft};
    this.#blanks = 0;
    if (line.trim() !== "@@" || this.#section?.rows.length) this.#add({kind: "hunk", text: line});
  }

  #line(line, cr) {
    const hunk = (this.#hunk ??= {});
    const row = {kind: rowKinds[line[0]], text: line.slice(1), cr};
    if (hunk.oldLine !== undefined && row.kind !== "added") [row.oldLine, hunk.oldLeft] = [hunk.oldLine++, hunk.oldLeft - 1];
    if (hunk.newLine !== undefined && row.kind !== "removed") [row.newLine, hunk.newLeft] = [hunk.newLine++, hunk.newLeft - 1];
    this.#section.named = true;
    this.#add(row);
  }

  // other reads Git's own header lines. What else surrounds a patch in the history is passed over.
  #other(line) {
    const [, word, value] = /^(rename from|rename to|new file mode|deleted file mode|new mode|old mode|similarity index|index) (.*)/s.exec(line) ?? [];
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
