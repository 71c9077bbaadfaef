// The buttons of the study form that tick all terms, or none.

/** Tick or untick every term, as the clicked button's `data-tick-terms` says, and update the preview. */
function tickTerms(event) {
  const button = event.target.closest("[data-tick-terms]");
  if (!button) return;
  for (const checkbox of button.form.querySelectorAll("[name=terms]")) {
    checkbox.checked = button.dataset.tickTerms === "all";
  }
  button.form.dispatchEvent(new Event("input"));
}

document.addEventListener("click", tickTerms);
