const filter = document.getElementById("filter");
filter.hidden = false;
filter.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
filter.addEventListener("input", () => {
  const wanted = filter.value.trim().toLowerCase();
  // What is ticked stays in sight: nothing hidden may be approved.
  for (const row of document.querySelectorAll("#projects label")) {
    row.hidden = !row.control.checked && !row.title.toLowerCase().includes(wanted);
  }
});
