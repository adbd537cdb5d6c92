const PAGE_SIZE = 50;
const form = document.getElementById("filters");
const moreButton = document.getElementById("show-more");
const rows = [...document.querySelectorAll("#calls tbody tr")].map((row) => ({
  row,
  text: row.cells[3].textContent.toLowerCase(),
}));
let maxRowCount = PAGE_SIZE;

function applyFilters() {
  const { text, tool, verdict } = Object.fromEntries(new FormData(form));
  const words = text.toLowerCase().split(/\s+/);
  let matchCount = 0;
  for (const entry of rows) {
    const isMatch =
      (!tool || entry.row.dataset.tool === tool) &&
      (!verdict || entry.row.dataset.verdict === verdict) &&
      words.every((word) => entry.text.includes(word));
    matchCount += isMatch;
    entry.row.hidden = !isMatch || matchCount > maxRowCount;
  }
  moreButton.hidden = matchCount <= maxRowCount;
  document.getElementById("row-count").textContent = `${matchCount.toLocaleString("en")} of ${rows.length.toLocaleString("en")} rows`;
}

// The URL fragment can preset the filters: replay.html#verdict=deny&text=git
for (const [name, value] of new URLSearchParams(location.hash.slice(1))) {
  const field = form.elements.namedItem(name);
  if (field) field.value = value;
}
form.addEventListener("input", () => {
  maxRowCount = PAGE_SIZE;
  applyFilters();
});
form.addEventListener("submit", (event) => event.preventDefault());
moreButton.addEventListener("click", () => {
  maxRowCount += 4 * PAGE_SIZE;
  applyFilters();
});
applyFilters();
