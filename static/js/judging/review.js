// The entry point of the review page, on which an admin rules on disputes, wrong answers and flags.
import { JudgingControls, focusContext } from "./controls.js";
import { getElement } from "./dom.js";
import { Outbox } from "./outbox.js";
import { ReviewApiClient, ReviewSession } from "./review-session.js";
import { ReviewView, getOptionCheckboxes } from "./review-view.js";

/** Saves the reason and the ticked option with each answer. */
class ReviewControls extends JudgingControls {
  #isReplyRequested = false;

  addListeners() {
    super.addListeners();
    for (const checkbox of getOptionCheckboxes()) {
      checkbox.addEventListener("change", () => this.#selectOption(checkbox));
    }
    getElement("add-note").addEventListener("click", () => (this.#isReplyRequested = false));
  }

  /** Unticks the other options: editors read the guidelines, so a context in them cannot be gold. */
  #selectOption(changedCheckbox) {
    for (const checkbox of getOptionCheckboxes()) {
      if (checkbox !== changedCheckbox) checkbox.checked = false;
    }
    const optionName = changedCheckbox.nextSibling.textContent.trim();
    this.view.queueAnnouncement(`${optionName}: ${changedCheckbox.checked ? "on" : "off"}.`);
    this.view.renderSession(this.session);
  }

  /** Asks for the text of a reply that has none. Otherwise answers as on the editors' page. */
  answerCurrentContext(choice, choiceLabel) {
    this.#isReplyRequested = choice === "reply" && !this.getNote(choice);
    if (this.#isReplyRequested) this.openNoteForm();
    else super.answerCurrentContext(choice, choiceLabel);
  }

  getAnswerDetails(choice) {
    const note = this.getNote(choice);
    if (choice === "reply") return { note };
    const destination = getOptionCheckboxes().find((checkbox) => checkbox.checked && checkbox.id !== "gold");
    return { note, gold: getElement("gold").checked, add_to: destination?.value ?? null };
  }

  /** Keeps the typed text for the next answer, or sends it at once if it was asked for as a reply. */
  submitNote() {
    focusContext();
    if (this.#isReplyRequested) this.answerCurrentContext("reply", "reply");
  }
}

const pageData = getElement("judge").dataset;
const outbox = new Outbox(`review:${pageData.editor}:`);
const view = new ReviewView();
const session = new ReviewSession(new ReviewApiClient(pageData), outbox, () => view.renderSession(session));

new ReviewControls(session, view).addListeners();
session.synchronize();
