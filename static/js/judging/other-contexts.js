// The "Other meanings" tab: ticks whole groups, counts the ticked contexts, and suggests seed phrases.
// The listeners are on the document, because htmx can add the form after the page has loaded.

const TICKED_CONTEXT_SELECTOR = "[data-group] input:checked";

/** The text that this script last put into the seed phrases. Any other text was typed, and is never replaced. */
let suggestedSeedPhrases = "";

/** Ticks or unticks the contexts of a group. A disputed context is only ever ticked individually. */
function handleGroupButtonClick(event) {
  const button = event.target.closest("[data-tick]");
  if (!button) return;
  const isTicked = button.dataset.tick === "true";
  for (const checkbox of button.closest("[data-group]").querySelectorAll("input")) {
    if (!isTicked || !checkbox.hasAttribute("data-disputed")) checkbox.checked = isTicked;
  }
  updateForm();
}

/** Shows the number of ticked contexts, and shows the fields of a new meaning only if they apply. */
function updateForm() {
  const form = document.getElementById("other-contexts");
  if (!form) return;
  const tickedCount = form.querySelectorAll(TICKED_CONTEXT_SELECTOR).length;
  const subject = tickedCount === 1 ? "1 context is" : `${tickedCount} contexts are`;
  document.getElementById("ticked-count").textContent = `${subject} ticked.`;
  document.getElementById("new-meaning").hidden = Boolean(form.elements.meaning.value);
  suggestSeedPhrases(form);
}

/** Fills the seed phrases of `form` with the typical words of the groups that have a ticked context. */
function suggestSeedPhrases(form) {
  const field = form.elements.seed_phrases;
  if (field.value !== suggestedSeedPhrases) return;
  const chips = form.querySelectorAll("[data-group]:has(input:checked) .chip");
  const words = new Set([...chips].map((chip) => chip.textContent));
  suggestedSeedPhrases = [...words].join("\n");
  field.value = suggestedSeedPhrases;
}

document.addEventListener("click", handleGroupButtonClick);
document.addEventListener("change", updateForm);
updateForm();
