"use strict";
// Saves a table as CSV. Numbers become plain, and an interval gets columns of its own.
const CSV_RULES = JSON.parse(document.getElementById("csv-rules").textContent);
const FIGURE = "−?[\\d,]*\\.?\\d+(?:e[−+]?\\d+)?%?";
const WITH_INTERVAL = new RegExp(`^(${FIGURE}) \\((${FIGURE}) to (${FIGURE})\\)$`);

function field(text, isName) {
  if (!isName && text === "–") return "";
  if (!isName && new RegExp(`^${FIGURE}$`).test(text)) return text.replaceAll("−", "-").replaceAll(",", "");
  // An apostrophe keeps a spreadsheet from running text as a formula.
  const inert = new RegExp(CSV_RULES.number).test(text) ? text : text.replace(new RegExp(CSV_RULES.formula, "g"), "$1'$2");
  return `"${inert.replaceAll('"', '""')}"`;
}

function csvOf(table) {
  const [header, ...rows] = [...table.rows].map((row) => [...row.cells].map((cell) => cell.textContent));
  const columns = header.flatMap((title, at) => {
    const isName = table.rows[0].cells[at].classList.contains("name");
    const cells = rows.map((row) => (!isName && WITH_INTERVAL.exec(row[at])?.slice(1)) || [row[at]]);
    const titles = cells.some((parts) => parts.length > 1) ? [title, `${title}, low`, `${title}, high`] : [title];
    return titles.map((own, part) => [field(own, true), ...cells.map((parts) => field(parts[part] ?? "–", isName))]);
  });
  return columns[0].map((_, row) => `${columns.map((column) => column[row]).join(",")}\r\n`).join("");
}

for (const button of document.querySelectorAll("button.save")) {
  button.addEventListener("click", () => {
    // The mark of byte order tells Excel that this is UTF-8.
    const file = new Blob(["\ufeff", csvOf(button.closest("figure").querySelector("table"))], { type: "text/csv" });
    Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: button.dataset.file }).click();
  });
}

addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((fold) => (fold.open = true)));
