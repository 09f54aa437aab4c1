// Draws the rows of a diff.

const longestLine = 1000;
const signs = {added: "+", removed: "−"};

// pairLines maps each removed line to the added one that replaces it, and back, where the two runs are equally long.
function pairLines(rows) {
  const pairs = new Map();
  for (let at = 0; at < rows.length; at++) {
    const start = at;
    while (rows[at]?.kind === "removed") at++;
    const removed = at - start;
    let added = 0;
    while (removed && rows[at + added]?.kind === "added") added++;
    for (let i = 0; added === removed && i < added; i++) {
      pairs.set(rows[start + i], rows[at + i]).set(rows[at + i], rows[start + i]);
    }
  }
  return pairs;
}

// markChangedWords returns a line with a <mark> around the words that differ from its counterpart.
function markChangedWords(text, counterpart) {
  const [ours, theirs] = [text, counterpart].map((line) => line.match(/[\p{L}\p{M}\p{N}_]+|./gsu) ?? []);
  const shared = Math.min(ours.length, theirs.length);
  let head = 0;
  let tail = 0;
  while (head < shared && ours[head] === theirs[head]) head++;
  while (head + tail < shared && ours.at(-1 - tail) === theirs.at(-1 - tail)) tail++;
  const [before, middle, after] =
    [ours.slice(0, head), ours.slice(head, ours.length - tail), ours.slice(ours.length - tail)]
      .map((words) => words.join(""));
  return middle && (before + after).trim() ? [before, el("mark", middle), after] : text;
}

function drawLines(rows) {
  const pairs = pairLines(rows);
  const shown = (row) => escapeInvisible([...row.text].slice(0, longestLine).join(""));
  // Line ends are shown only where they differ, since they may be the whole change.
  const mixedEnds = rows.some((row) => row.cr) && rows.some((row) => row.cr === false);
  return rows.map((row) => {
    const cut = [...row.text].length - longestLine;
    const text = el("span.text", pairs.has(row) ? markChangedWords(shown(row), shown(pairs.get(row))) : shown(row),
      cut > 0 && el("span.muted", ` … ${plural(cut, "more character")}`),
      mixedEnds && row.cr && el("span.muted", " CRLF"));
    if (row.kind === "hunk" || row.kind === "note") return el("div.line." + row.kind, text);
    const number = (line) => el("span.number", {ariaHidden: "true"}, String(line ?? ""));
    return el("div.line." + row.kind,
      (row.oldLine ?? row.newLine) !== undefined && [number(row.oldLine), number(row.newLine)],
      el("span.sign", signs[row.kind]), text);
  });
}
