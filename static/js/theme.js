// The light and dark themes. This script blocks the first paint, so that the wrong theme never flashes.

/** Switch to the other theme. The choice is stored only if it differs from the system's theme. */
function toggleTheme() {
  const rootData = document.documentElement.dataset;
  const systemTheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const currentTheme = rootData.theme ?? systemTheme;
  const newTheme = currentTheme === "dark" ? "light" : "dark";
  if (newTheme === systemTheme) {
    delete rootData.theme;
    localStorage.removeItem("theme");
  } else {
    rootData.theme = newTheme;
    localStorage.setItem("theme", newTheme);
  }
}

const storedTheme = localStorage.getItem("theme");
if (storedTheme) document.documentElement.dataset.theme = storedTheme;

document.addEventListener("click", (event) => {
  if (event.target.closest("[data-theme-toggle]")) toggleTheme();
});
