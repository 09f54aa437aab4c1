const filter = document.getElementById("filter");
const plain = (text) => text.normalize().toLowerCase();
filter.hidden = false;
filter.addEventListener("input", () => {
  const wanted = plain(filter.value.trim());
  // What is ticked stays in sight: nothing hidden may be approved.
  for (const row of document.querySelectorAll("#projects label")) {
    row.hidden = !row.control.checked && !plain(row.title).includes(wanted);
  }
  const roots = [...document.querySelectorAll("#projects fieldset")];
  for (const root of roots) root.hidden = !root.querySelector("label:not([hidden])");
  document.getElementById("unmatched").hidden = roots.some((root) => !root.hidden);
});
