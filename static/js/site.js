// Behaviour that every page shares. Templates opt in through these attributes:
//   data-confirm="QUESTION"  on a form, or on its selected option: ask for confirmation before submitting the form
//   data-enter-submits       on a textarea: Enter submits its form, and Shift+Enter starts a new line
//   data-submit-on-change    on a GET form: submit it when one of its fields changes, and keep the focus on that field
//   data-add-form="PREFIX"   on a button: add a blank form to the Django formset with that prefix
//   data-copy="ID"           on a button: copy the text of the element with that id
// A submission that leads back to the same page keeps the scroll position, unless it was refused.

const RESUBMIT_DELAY_MS = 10_000;
const SUBMISSION_STORAGE_KEY = "clearsense-submission";
const MAX_SUBMISSION_AGE_MS = 60_000;
const PINNED_MESSAGE_DURATION_MS = 6_000;
const submitTimeByForm = new Map();

/** Return whether the submit `event` loads its response in another tab, as a preview does. */
function opensNewTab(event) {
  return event.submitter?.formTarget === "_blank";
}

/** Cancel a POST that repeats one within RESUBMIT_DELAY_MS, as a double click does, or that is not confirmed. */
function guardSubmit(event) {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post" || opensNewTab(event)) return;
  const isDuplicate = submitTimeByForm.has(form) && Date.now() - submitTimeByForm.get(form) < RESUBMIT_DELAY_MS;
  const question = (form.querySelector("option[data-confirm]:checked") ?? form).dataset.confirm;
  if (isDuplicate || (question && !confirm(question))) {
    event.preventDefault();
  } else {
    submitTimeByForm.set(form, Date.now());
  }
}

/** Submit the form when Enter is pressed in a field with `data-enter-submits`. */
function submitOnEnter(event) {
  const isPlainEnter = event.key === "Enter" && !event.shiftKey && !event.isComposing;
  if (isPlainEnter && event.target.matches("[data-enter-submits]")) {
    event.preventDefault();
    event.target.form.requestSubmit();
  }
}

/** Submit the form of a changed field if it has `data-submit-on-change`. */
function submitOnChange(event) {
  const form = event.target.form;
  if (form?.matches("[data-submit-on-change]")) form.requestSubmit();
}

/** Return the distance from the top of the document to the content below the messages, whose height varies. */
function getContentOffset() {
  const content = document.querySelector("main > :not(.page-head, .notice)");
  return content ? content.getBoundingClientRect().top + scrollY : 0;
}

/** Store the path, the scroll position and the focused filter for the page that follows a submission. */
function storeSubmission(event) {
  const form = event.target;
  const isFilter = form.matches("[data-submit-on-change]");
  if (event.defaultPrevented || opensNewTab(event) || !(isFilter || form.method === "post")) return;
  const field = document.activeElement;
  const submission = {
    path: location.pathname,
    time: Date.now(),
    isPost: !isFilter,
    contentScrollY: scrollY > 0 ? scrollY - getContentOffset() : null,
    focusedField: isFilter && field.form === form ? { name: field.name, value: field.value } : null,
  };
  try {
    sessionStorage.setItem(SUBMISSION_STORAGE_KEY, JSON.stringify(submission));
  } catch {
    // The browser blocks storage, so the next page opens at its top.
  }
}

/** Remove and return what `storeSubmission` stored, or null if no recent submission led to this page. */
function popSubmission() {
  try {
    const submission = JSON.parse(sessionStorage.getItem(SUBMISSION_STORAGE_KEY));
    sessionStorage.removeItem(SUBMISSION_STORAGE_KEY);
    return submission && Date.now() - submission.time < MAX_SUBMISSION_AGE_MS ? submission : null;
  } catch {
    return null;
  }
}

/** Scroll to `contentScrollY`, and keep the messages from the top of the page in view for a while. */
function restoreScrollPosition(contentScrollY) {
  scrollTo(0, contentScrollY + getContentOffset());
  for (const message of document.querySelectorAll("main > .notice:not([hidden])")) {
    message.classList.add("pinned");
    setTimeout(() => message.classList.remove("pinned"), PINNED_MESSAGE_DURATION_MS);
  }
}

/** Focus the filter field with `name` and `value`. Checkboxes and radio buttons share a name. */
function restoreFocus({ name, value }) {
  const field = [...document.getElementsByName(name)].find((candidate) => candidate.value === value);
  field?.focus({ preventScroll: true });
}

/** Focus the reason for a refused submission, or else return to where the user was before submitting. */
function showSubmissionResult() {
  for (const section of document.querySelectorAll("details:has(.errorlist)")) {
    section.open = true;
  }
  const submission = popSubmission();
  const errorMessage = submission?.isPost ? document.querySelector("main > .notice.error:not([hidden])") : null;
  const refusal = document.querySelector(".error-summary") ?? errorMessage;
  if (refusal) {
    refusal.tabIndex = -1;
    refusal.focus();
    return;
  }
  if (submission?.path !== location.pathname) return;
  if (submission.focusedField) restoreFocus(submission.focusedField);
  const hasOwnScrollTarget = document.querySelector(":target, [autofocus]") !== null;
  if (submission.contentScrollY !== null && !hasOwnScrollTarget) restoreScrollPosition(submission.contentScrollY);
}

/** Show the offline notice after a failed htmx request. htmx ignores failures, so stale content would look live. */
function updateOfflineNotice(event) {
  document.getElementById("offline").hidden = Boolean(event.detail.successful);
}

/** Reload the page if what it polls has been deleted. It then shows that, and stops polling. */
function reloadIfDeleted(event) {
  const isPoll = event.detail.requestConfig.verb === "get" && event.detail.elt.matches("[hx-trigger*='every']");
  if (isPoll && event.detail.xhr.status === 404) location.reload();
}

/** Add a blank form to a formset, from the <template> whose id is the formset's prefix. */
function addFormsetForm(event) {
  const prefix = event.target.closest("[data-add-form]")?.dataset.addForm;
  if (!prefix) return;
  const template = document.getElementById(prefix);
  const totalFormsInput = document.getElementById(`id_${prefix}-TOTAL_FORMS`);
  const formIndex = Number(totalFormsInput.value);
  template.insertAdjacentHTML("beforebegin", template.innerHTML.replaceAll("__prefix__", formIndex));
  totalFormsInput.value = formIndex + 1;
  template.previousElementSibling.querySelector("input").focus();
}

/** Select and copy the text that a `data-copy` button names. Over plain HTTP the Clipboard API is not available. */
async function copyToClipboard(event) {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  const source = document.getElementById(button.dataset.copy);
  if (source.select) {
    source.select();
  } else {
    getSelection().selectAllChildren(source);
  }
  try {
    await navigator.clipboard.writeText(source.value ?? source.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected: press Ctrl+C";
  }
}

// The back button can restore a page with its script state. Its forms must then be usable again.
addEventListener("pageshow", () => submitTimeByForm.clear());
document.addEventListener("submit", guardSubmit);
document.addEventListener("submit", storeSubmission);
document.addEventListener("change", submitOnChange);
document.addEventListener("DOMContentLoaded", showSubmissionResult);
document.addEventListener("keydown", submitOnEnter);
document.addEventListener("htmx:afterRequest", updateOfflineNotice);
document.addEventListener("htmx:responseError", reloadIfDeleted);
document.addEventListener("click", addFormsetForm);
document.addEventListener("click", copyToClipboard);
