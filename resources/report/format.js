function scaled(value, step, units) {
  let unit = 0;
  for (; Math.abs(value) >= step - 0.5 && unit + 1 < units.length; unit++) value /= step;
  const size = Math.abs(value);
  return value.toFixed(unit === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2) + " " + units[unit];
}

const formatBytes = (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
// A recording without times counts its events, which are `data.tick` apart.
const formatCount = (nanoseconds) => Math.floor(nanoseconds / data.tick).toLocaleString("en");
const formatDuration = (nanoseconds) => (data.tick ? formatCount(nanoseconds) : scaled(nanoseconds, 1000, ["ns", "µs", "ms", "s"]));
const formatMoment = (nanoseconds) => (data.tick ? "#" : "") + formatDuration(nanoseconds);

// The only way that text from the job reaches the page.
function element(tag, text = "", properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}
