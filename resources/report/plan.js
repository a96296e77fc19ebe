// The changes that would lower the peak, each with its predicted curve over the recorded one.
function planSection(plan) {
  const section = tableSection(plan.table);
  const choice = element("select", "", { id: "plan-choice", ariaLabel: "Change to draw", onchange: draw });
  choice.append(...plan.curves.map((curve) => element("option", curve.label)));
  const key = element("span");
  const text = element("p", "", { id: "plan-text", className: "muted" });
  const picture = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const controls = element("div", "", { className: "controls" });
  controls.append(choice, key);
  section.append(controls, picture, text);
  picture.id = "plan-curves";
  picture.setAttribute("preserveAspectRatio", "none");

  function draw() {
    const curve = plan.curves[choice.selectedIndex];
    const highest = Math.max(1, ...(curve.reserved ?? curve.allocated), ...(curve.recorded_reserved ?? curve.recorded_allocated));
    const showsLimit = plan.limit !== null && plan.limit < 1.5 * highest;
    const top = 1.04 * Math.max(highest, showsLimit ? plan.limit : 0);
    const lines = [
      ["recorded allocated", "allocated", curve.recorded_allocated, false],
      ["recorded reserved", "reserved", curve.recorded_reserved, true],
      ["predicted allocated", "prediction", curve.allocated, false],
      ["predicted reserved", "prediction", curve.reserved, true],
      ["limit of " + formatBytes(plan.limit ?? 0), "alarm", showsLimit ? curve.allocated.map(() => plan.limit) : null, false],
    ].filter(([, , values]) => values);
    picture.setAttribute("viewBox", `0 0 ${curve.allocated.length - 1} 100`);
    key.replaceChildren();
    picture.replaceChildren(...lines.map(([label, colour, values, isDashed]) => {
      key.appendChild(element("span", (isDashed ? " ┄ " : " ━ ") + label)).style.color = `var(--${colour})`;
      const line = document.createElementNS(picture.namespaceURI, "polyline");
      line.setAttribute("points", values.map((bytes, i) => `${i},${(100 - (100 * bytes) / top).toFixed(2)}`).join(" "));
      line.style.stroke = `var(--${colour})`;
      line.style.strokeDasharray = isDashed ? "5 3" : "";
      return line;
    }));
    text.textContent = curve.text;
  }
  draw();
  return section;
}
