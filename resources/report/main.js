const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

document.title = data.title + " · vramscope";
byId("title").textContent = data.title;
byId("subtitle").textContent = data.subtitle;
byId("warnings").append(...data.warnings.map((text) => element("li", text)));
byId("changes").append(...(data.changes ?? []).map(tableSection));
if (data.plan) byId("tables").append(planSection(data.plan));
byId("tables").append(...data.tables.map(tableSection));
if (data.devices) showRecording();
else byId("recording").hidden = true; // A folder has only tables.
