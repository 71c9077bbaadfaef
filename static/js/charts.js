// Draws each [data-chart] element from the Plotly figure in the JSON script that follows it, in the page's theme.
// Saved reports inline this file, so it must not import anything, and must keep accepting their stored figures.
const SERIES_COLORS = ["#6366f1", "#e8833a", "#14a38b", "#d6559b", "#8a8f9f", "#3b9fe0", "#b59a1c"];
const DEFAULT_CHART_HEIGHT_PIXELS = 320;

/** Return the color that the CSS variable `variableName` has in the current theme, in a form that Plotly parses. */
function resolveCssColor(variableName) {
  const element = document.body.appendChild(document.createElement("i"));
  element.style.color = `var(${variableName})`;
  const { color } = getComputedStyle(element);
  element.remove();
  return color;
}

/** Return the Plotly template that matches the page's current colors and font. */
function buildThemeTemplate() {
  const lineColor = resolveCssColor("--line");
  const axis = { gridcolor: lineColor, zerolinecolor: lineColor, automargin: true, title: { standoff: 12 } };
  return {
    data: { heatmap: [{ textfont: { color: resolveCssColor("--text") } }] },
    layout: {
      font: { family: getComputedStyle(document.body).fontFamily, color: resolveCssColor("--muted") },
      colorway: SERIES_COLORS,
      paper_bgcolor: "transparent",
      plot_bgcolor: "transparent",
      margin: { t: 24, r: 16, b: 48, l: 56 },
      legend: { orientation: "h", yanchor: "bottom", y: 1.04 },
      xaxis: axis,
      yaxis: axis,
    },
  };
}

/** Draw or redraw the charts that match `selector`, then dispatch the event "charts:drawn" on the document. */
function drawCharts(selector = "[data-chart]") {
  const template = buildThemeTemplate();
  for (const chart of document.querySelectorAll(selector)) {
    const { data, layout } = JSON.parse(chart.nextElementSibling.textContent);
    // When the window is resized, Plotly takes the height from the element and ignores `layout.height`.
    chart.style.height = `${layout.height ?? DEFAULT_CHART_HEIGHT_PIXELS}px`;
    Plotly.react(chart, data, { ...layout, template }, { responsive: true, displayModeBar: false });
  }
  document.dispatchEvent(new Event("charts:drawn"));
}

drawCharts();

// Redraw every chart when the theme changes, on the page or in the operating system.
new MutationObserver(() => drawCharts()).observe(document.documentElement, { attributeFilter: ["data-theme"] });
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => drawCharts());

// Draw the charts that htmx has just inserted. Plotly adds the class js-plotly-plot to those that it has drawn.
document.addEventListener("htmx:afterSwap", () => drawCharts("[data-chart]:not(.js-plotly-plot)"));
