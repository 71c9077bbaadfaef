// Loads the chart scripts once a panel with a chart is on the page, even if htmx inserted the panel later, and keeps
// each chart's table open across a live update. Every such panel links this module, and the browser runs it once.

/** Append a classic script for `url`. Scripts that are appended this way run in order. */
function appendScript(url) {
  const script = document.createElement("script");
  script.src = url;
  script.async = false;
  document.head.append(script);
}

let openTableIds = [];

/** Record which tables are open, before htmx replaces them with closed ones. */
function recordOpenTables() {
  openTableIds = [...document.querySelectorAll("details.numbers[open]")].map((details) => details.id);
}

/** Open the tables that `recordOpenTables` found open. */
function reopenTables() {
  for (const id of openTableIds) {
    document.getElementById(id)?.setAttribute("open", "");
  }
}

if (!window.Plotly) {
  const { plotlyUrl, chartsUrl } = document.querySelector("script[data-plotly-url]").dataset;
  appendScript(plotlyUrl);
  appendScript(chartsUrl);
}
document.addEventListener("htmx:beforeSwap", recordOpenTables);
document.addEventListener("htmx:afterSwap", reopenTables);
