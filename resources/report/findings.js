// `showPlace` takes a finding.
function findingItem(finding, showPlace) {
  const item = element("li", "", { className: finding.alarming ? "alarming" : "" });
  const link = element("button", "Show", { onclick: () => showPlace(finding) });
  item.append(element("strong", finding.title + ". "), finding.message + " ", link);
  item.appendChild(element("p", finding.remedy)).prepend(element("strong", "Remedy: "));
  for (const line of finding.details) item.append(element("p", line, { className: "muted" }));
  if (finding.stack.length > 0) {
    const stack = item.appendChild(element("details"));
    stack.append(element("summary", "Stack", { className: "muted" }), element("pre", finding.stack.join("\n")));
  }
  return item;
}
