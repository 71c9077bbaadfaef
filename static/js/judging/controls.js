// Connects the clicks and keyboard shortcuts of the judging page to a JudgingSession.
import { getElement } from "./dom.js";
import { activateShortcut, isTextField } from "./keys.js";
import { clearFilter, filterChoices, hideFlagForm, setNote } from "./view.js";

/** Moves the focus to the context, so that shortcuts work again. */
export function focusContext() {
  getElement("context").focus({ preventScroll: true });
}

/** Calls `handler(button)` when the element `id`, if the page has it, or a button inside it is clicked. */
function onButtonClick(id, handler) {
  getElement(id)?.addEventListener("click", (event) => {
    const button = event.target.closest("button");
    // The second click of a double click is ignored, because it would answer a context that nobody has read.
    const isRepeatedClick = event.detail > 1;
    if (button && !isRepeatedClick) handler(button);
  });
}

/** Calls `handler()` instead of submitting the form `id`. */
function onSubmit(id, handler) {
  getElement(id).addEventListener("submit", (event) => {
    event.preventDefault();
    handler();
  });
}

function closeNoteForm() {
  setNote("");
  focusContext();
}

function openFlagForm() {
  getElement("flag-form").hidden = false;
  getElement("flag-question").focus();
}

function closeFlagForm() {
  hideFlagForm();
  focusContext();
}

function closeFilter() {
  clearFilter();
  focusContext();
}

/** Chooses the meaning that matches the filter if there is exactly one, and otherwise focuses the first match. */
function submitFilter() {
  const matchingButtons = filterChoices();
  if (matchingButtons.length === 1) {
    closeFilter();
    matchingButtons[0].click();
  } else {
    matchingButtons[0]?.focus();
  }
}

/** Activates the control for the pressed key, unless the user is typing. */
function handleKeyDown(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (isTextField(event.target)) {
    handleKeyDownInTextField(event);
  } else if (!event.repeat) {
    activateShortcut(event);
  } else if (event.key === "Enter") {
    event.preventDefault(); // Holding a key must not answer several contexts, as Enter on a focused button would.
  }
}

function handleKeyDownInTextField(event) {
  if (event.key === "Escape") {
    const closeFunctionsById = { note: closeNoteForm, "flag-question": closeFlagForm, filter: closeFilter };
    closeFunctionsById[event.target.id]();
  } else if (event.repeat && !event.target.value) {
    event.preventDefault(); // The shortcut that opened the field is still held down, and must not be typed into it.
  }
}

/** Turns the user's input into actions of `session`, and announces them through `view`. */
export class JudgingControls {
  constructor(session, view) {
    this.session = session;
    this.view = view;
  }

  addListeners() {
    const { session, view } = this;
    onButtonClick("choices", (button) => {
      this.answerCurrentContext(Number(button.value), button.querySelector("strong").textContent);
    });
    onButtonClick("fixed-choices", (button) => {
      if (button.value) this.answerCurrentContext(button.value, button.value);
    });
    onButtonClick("add-note", () => this.openNoteForm());
    onButtonClick("close-note", closeNoteForm);
    onButtonClick("flag", openFlagForm);
    onButtonClick("close-flag", closeFlagForm);
    onButtonClick("undo", () => this.#undoLastAction());
    onButtonClick("undo-narrow-screen", () => this.#undoLastAction());
    onButtonClick("recent", (button) => this.#reviseRecentAnswer(Number(button.value)));
    onButtonClick("cancel-revision", () => session.cancelRevision());
    onButtonClick("show-skipped", () => session.requestSkippedContexts());

    onSubmit("note-form", () => this.submitNote());
    onSubmit("flag-form", () => this.#submitFlag());
    onSubmit("filter-form", submitFilter);
    getElement("filter").addEventListener("input", filterChoices);
    document.addEventListener("keydown", handleKeyDown);

    document.addEventListener("visibilitychange", () => {
      view.contextShownAtMs = performance.now(); // Time spent in another tab does not count as time on the context.
      if (!document.hidden) session.synchronize(); // The meanings may have been edited meanwhile.
    });
    addEventListener("online", () => session.synchronize());
    addEventListener("beforeunload", (event) => {
      // Ask before leaving with unsent answers, unless the editor has to leave in order to log in again.
      if (!session.outbox.isEmpty && !session.isLoggedOut) event.preventDefault();
    });
  }

  /** Answers the current context with `choice`, and announces `choiceLabel`. Skipping during a revision cancels it. */
  answerCurrentContext(choice, choiceLabel) {
    if (!this.session.currentContext) return;
    if (choice === "skip" && this.session.answerInRevision) {
      this.session.cancelRevision();
      return;
    }
    this.view.queueAnnouncement(`${choiceLabel}.`);
    this.session.submitAnswer(choice === "skip" ? { choice } : { choice, ...this.getAnswerDetails(choice) });
  }

  /** Returns the fields that are saved with an answer whose choice is `choice`. */
  getAnswerDetails(choice) {
    const seconds = Math.round(performance.now() - this.view.contextShownAtMs) / 1000;
    return { note: this.getNote(choice), seconds };
  }

  /** Returns the note for an answer with `choice`: the typed one, or that of a revised answer with the same choice. */
  getNote(choice) {
    if (!getElement("note-form").hidden) return getElement("note").value.trim();
    const revisedAnswer = this.session.answerInRevision;
    return revisedAnswer?.choice === choice ? revisedAnswer.note : "";
  }

  openNoteForm() {
    if (getElement("note-form").hidden) getElement("note").value = this.session.answerInRevision?.note ?? "";
    getElement("note-form").hidden = false;
    getElement("note").focus();
  }

  /** Answers "other" with the text of the note field. */
  submitNote() {
    focusContext();
    this.answerCurrentContext("other", "other");
  }

  /** Flags the current context with the text of the question field. */
  #submitFlag() {
    const question = getElement("flag-question").value.trim();
    if (!question) return;
    focusContext();
    this.view.queueAnnouncement("Flagged.");
    this.session.submitAnswer({ choice: "flag", note: question });
  }

  /** Cancels the revision if there is one, and otherwise retracts the newest answer. */
  #undoLastAction() {
    const { session } = this;
    if (session.answerInRevision) {
      session.cancelRevision();
    } else if (session.recentAnswers.length && !session.isLoggedOut) {
      this.view.queueAnnouncement("Undone.");
      session.undoLastAnswer();
    }
  }

  /** Shows the context of the recent answer number `index` again, so that the user can change the answer. */
  #reviseRecentAnswer(index) {
    this.view.queueAnnouncement("Revising.");
    this.session.startRevision(this.session.recentAnswers[index]);
    getElement("context").focus();
  }
}
