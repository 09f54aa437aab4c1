const filter = document.getElementById("filter");
const all = document.getElementById("all");
const rows = [...document.querySelectorAll("#projects label")];
const shown = () => rows.filter((row) => !row.hidden);
const plain = (text) => text.normalize().toLowerCase();

function count() {
  const ticked = rows.filter((row) => row.control.checked).length;
  all.checked = ticked > 0 && ticked === shown().length;
  all.indeterminate = ticked > 0 && !all.checked;
  document.getElementById("all-name").textContent = shown().length < rows.length ? "Select all shown" : "Select all";
  document.getElementById("count").textContent = `${ticked} of ${rows.length} selected`;
}

all.addEventListener("change", () => {
  for (const row of shown()) row.control.checked = all.checked;
  count();
});

filter?.addEventListener("input", () => {
  const wanted = plain(filter.value.trim());
  // What is ticked stays in sight: nothing hidden may be approved.
  for (const row of rows) row.hidden = !row.control.checked && !plain(row.title).includes(wanted);
  const roots = [...document.querySelectorAll("#projects fieldset")];
  for (const root of roots) root.hidden = !root.querySelector("label:not([hidden])");
  document.getElementById("unmatched").hidden = roots.some((root) => !root.hidden);
  count();
});

document.getElementById("projects").addEventListener("change", count);
// The Back button restores the ticks after this script has run.
addEventListener("pageshow", count);
document.getElementById("selection").hidden = false;
count();
