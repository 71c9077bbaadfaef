// Renders a JudgingSession into templates/judging/judge.html.
import { cloneTemplate, getElement, setChildTexts, setExcerpt, setText, truncateContext } from "./dom.js";
import { renderFlags, renderGuidelines } from "./guidance.js";
import { MAX_PROGRESS_COUNT } from "./session.js";

// I and O look like digits. The other controls of the page keep their own letters.
const SHORTCUT_LETTERS = [..."ABCDEFGHJKLMNPQRSTUVWXYZ"].filter(
  (letter) => !document.querySelector(`[aria-keyshortcuts="${letter}"]`),
);
const MEANING_SHORTCUTS = [..."123456789", ...SHORTCUT_LETTERS, ...SHORTCUT_LETTERS.map((letter) => `Shift+${letter}`)];
const FIXED_CHOICE_LABELS = {
  other: "Other",
  "cannot tell": "Cannot tell",
  skip: "Skipped",
  flag: "Flagged",
  keep: "Kept the label",
  reply: "Replied",
};
const MAX_CHOICES_WITHOUT_FILTER = 9;
const ANNOUNCED_EXCERPT = { maxCharsBefore: 150, maxCharsAfter: 150 };
const RECENT_ANSWER_EXCERPT = { maxCharsBefore: 14, maxCharsAfter: 60 };

/** The name of every meaning that the page has offered, by id, which includes those that are now merged or retired. */
const meaningNamesById = new Map();
/** For each term name, the ids of all the meanings that the page has offered, in the order of `MEANING_SHORTCUTS`. */
const meaningIdsByTerm = new Map();

/** Formats `count` with thousands separators, and with "+" if the server stopped counting there. */
function formatCount(count) {
  const suffix = count < MAX_PROGRESS_COUNT ? "" : "+";
  return count.toLocaleString("en") + suffix;
}

/** Returns the name of the meaning, or of the fixed choice, that `recentAnswer` chose. */
function getChoiceLabel(recentAnswer) {
  const meaning = recentAnswer.shown.choices.find(({ id }) => id === recentAnswer.choice);
  const meaningName = meaning?.name ?? meaningNamesById.get(recentAnswer.choice) ?? "A retired meaning";
  return FIXED_CHOICE_LABELS[recentAnswer.choice] ?? meaningName;
}

/**
 * Returns the keyboard shortcut of `meaning`, or "" if the term `termName` has used them all.
 *
 * A meaning keeps its shortcut while the page is open, and no other meaning inherits it, because editors press
 * shortcuts from memory.
 */
function assignShortcut(termName, meaning) {
  const meaningIds = meaningIdsByTerm.get(termName) ?? [];
  if (!meaningIds.includes(meaning.id)) meaningIds.push(meaning.id);
  meaningIdsByTerm.set(termName, meaningIds);
  return MEANING_SHORTCUTS[meaningIds.indexOf(meaning.id)] ?? "";
}

/** Returns the button for `meaning`, with the keyboard shortcut `shortcut` unless that is empty. */
function createChoiceButton(meaning, shortcut) {
  const button = cloneTemplate("choice-template");
  button.value = meaning.id;
  button.title = meaning.description;
  button.ariaKeyShortcuts = shortcut || null;
  button.querySelector("kbd").textContent = shortcut.replace("Shift+", "⇧");
  setChildTexts(button.lastElementChild, [meaning.name, meaning.description]);
  return button;
}

/** Returns the list item for `recentAnswer`. The value of its button is `index`, the position in `recentAnswers`. */
function createRecentAnswerItem(recentAnswer, index) {
  const item = cloneTemplate("recent-answer-template");
  const noteSuffix = recentAnswer.note ? `: ${recentAnswer.note}` : "";
  item.querySelector("button").value = index;
  item.querySelector("strong").textContent = getChoiceLabel(recentAnswer) + noteSuffix;
  setExcerpt(item.querySelector("small"), recentAnswer.shown, RECENT_ANSWER_EXCERPT);
  return item;
}

/** Hides the meaning buttons that do not contain the text of the filter field, and returns the visible buttons. */
export function filterChoices() {
  const query = getElement("filter").value.trim().toLowerCase();
  const buttons = [...getElement("choices").children];
  for (const button of buttons) {
    const nameAndDescription = `${button.querySelector("strong").textContent} ${button.title}`.toLowerCase();
    button.hidden = !nameAndDescription.includes(query);
  }
  const matches = buttons.filter((button) => !button.hidden);
  const status = matches.length === 1 ? "Enter chooses it" : `${matches.length} of ${buttons.length} meanings`;
  setText("filter-status", query ? status : "");
  return matches;
}

export function clearFilter() {
  getElement("filter").value = "";
  filterChoices();
}

/** Shows the note form with the text `note`, or hides and clears it if `note` is empty. */
export function setNote(note) {
  getElement("note").value = note;
  getElement("note-form").hidden = !note;
}

export function hideFlagForm() {
  getElement("flag-question").value = "";
  getElement("flag-form").hidden = true;
}

/** Renders the page, and remembers what is on it so that unchanged parts are not rebuilt. */
export class JudgingView {
  /** When the current context appeared, on the clock of `performance.now()`. */
  contextShownAtMs = 0;
  /** The context on the page, or undefined while there is none. */
  #visibleContext;
  /** The context that was rendered last, even if it is no longer visible. */
  #previousContext;
  #renderedChoicesJson;
  #renderedRecentAnswers;
  #pendingAnnouncements = [];

  renderSession(session) {
    const context = session.currentContext;
    getElement("question").hidden = !context;
    if (context) {
      this.renderChoices(context);
      renderGuidelines(context);
    }
    if (context && context !== this.#visibleContext) this.renderContext(context, session);
    renderFlags(session.flags, context);
    this.#visibleContext = context;
    getElement("choices-notice").hidden = session.changedTermName !== context?.term;
    renderRevision(session.answerInRevision);
    this.#renderRecentAnswers(session.recentAnswers);
    renderEmptyQueue(session);
    this.renderProgress(session);
    renderSaveStatus(session);
    renderErrors(session);
    this.#flushAnnouncements();
  }

  renderProgress(session) {
    if (session.counts?.questionCount) renderQuestionProgress(session);
    else renderQueueProgress(session);
  }

  /** Queues `text` for screen readers. The next render announces it, together with any new context. */
  queueAnnouncement(text) {
    this.#pendingAnnouncements.push(text);
  }

  #flushAnnouncements() {
    if (!this.#pendingAnnouncements.length) return;
    getElement("announcer").textContent = this.#pendingAnnouncements.join(" ");
    this.#pendingAnnouncements = [];
  }

  /** Shows and announces `context`, and starts timing the answer. */
  renderContext(context, session) {
    const isFirstContext = !this.#previousContext;
    const hasTermChanged = !isFirstContext && context.term !== this.#previousContext.term;
    setText("term-name", context.term);
    getElement("new-term").hidden = !hasTermChanged;

    const textElement = getElement("context");
    textElement.lang = context.language;
    setExcerpt(textElement, context);
    getElement("no-mention").hidden = Boolean(context.mention);
    setNote(session.getDraftNote(context));
    hideFlagForm();
    clearFilter();
    scrollToMention(textElement);

    const termSummary = `${context.term}, ${context.choices.length} meanings.`;
    if (isFirstContext) this.queueAnnouncement(`Term: ${termSummary}`);
    if (hasTermChanged) this.queueAnnouncement(`New term: ${termSummary}`);
    this.queueAnnouncement(truncateContext(context, ANNOUNCED_EXCERPT).join(""));
    this.#previousContext = context;
    this.contextShownAtMs = performance.now();
  }

  /** Shows the meanings of `context`. The buttons are reused if they are the same, so that they keep the focus. */
  renderChoices(context) {
    const choicesJson = JSON.stringify(context.choices);
    if (choicesJson === this.#renderedChoicesJson) return;
    for (const meaning of context.choices) meaningNamesById.set(meaning.id, meaning.name);
    replaceChoiceButtons(context.term, context.choices);
    filterChoices();
    this.#renderedChoicesJson = choicesJson;
  }

  /** Shows the list of `recentAnswers`, and disables the Undo buttons if it is empty. */
  #renderRecentAnswers(recentAnswers) {
    // The session replaces the array whenever it changes, so comparing identities is enough.
    if (recentAnswers === this.#renderedRecentAnswers) return;
    const isEmpty = recentAnswers.length === 0;
    getElement("recent").replaceChildren(...recentAnswers.map(createRecentAnswerItem));
    getElement("no-recent").hidden = !isEmpty;
    getElement("undo").ariaDisabled = isEmpty;
    getElement("undo-narrow-screen").ariaDisabled = isEmpty;
    this.#renderedRecentAnswers = recentAnswers;
  }
}

/** Shows buttons for the `meanings` of the term `termName`, and the filter field if there are many. */
function replaceChoiceButtons(termName, meanings) {
  const container = getElement("choices");
  const hadFocus = container.contains(document.activeElement);
  const hasManyChoices = meanings.length > MAX_CHOICES_WITHOUT_FILTER;
  const buttons = meanings.map((meaning) => createChoiceButton(meaning, assignShortcut(termName, meaning)));
  container.replaceChildren(...buttons);
  getElement("question").classList.toggle("many-choices", hasManyChoices);
  getElement("filter-form").hidden = !hasManyChoices;
  getElement("filter").placeholder = `Find among ${meanings.length} meanings ( / )`;
  if (hadFocus) getElement("context").focus();
}

/** Centres the mention in `textElement`, and scrolls the page to it, since a phone may be scrolled far below. */
function scrollToMention(textElement) {
  const mention = textElement.querySelector("mark");
  textElement.scrollTop = mention.offsetTop - textElement.clientHeight / 2;
  textElement.parentElement.scrollIntoView({ block: "nearest" });
}

/** Shows the revision notice and highlights the previous choice, or removes both if `answerInRevision` is null. */
function renderRevision(answerInRevision) {
  getElement("revision-notice").hidden = !answerInRevision;
  setText("previous-answer", answerInRevision ? getChoiceLabel(answerInRevision) : "");
  for (const button of getElement("question").querySelectorAll("button[value]")) {
    button.ariaCurrent = button.value === String(answerInRevision?.choice) ? "true" : null;
  }
}

/** Shows the loading card, or the reason why the queue is empty, if `session` has no context to show. */
function renderEmptyQueue(session) {
  const { isFinished } = session;
  getElement("finished").hidden = !isFinished;
  getElement("loading").hidden = Boolean(session.currentContext) || isFinished || session.isLoggedOut;
  if (!isFinished || session.counts.questionCount !== undefined) return;

  // `skipped` also counts contexts that have since left the editor's studies, which `waiting` does not.
  const skippedCount = Math.min(session.counts.skipped, session.counts.waiting);
  const reason = getEmptyQueueReason(session.counts, skippedCount);
  for (const message of getElement("finished").querySelectorAll("[data-reason]")) {
    message.hidden = !message.dataset.reason.split(" ").includes(reason);
  }
  getElement("show-skipped").hidden = !skippedCount;
  setText("show-skipped", `Show the ${skippedCount === 1 ? "one" : formatCount(skippedCount)} that you skipped`);
}

/** Returns the `data-reason` of the message that explains why the server offered no contexts. */
function getEmptyQueueReason(counts, skippedCount) {
  if (counts.waiting > skippedCount) return "leased-by-others";
  if (skippedCount > 0) return "only-skipped";
  return counts.judged > 0 ? "all-judged" : "no-contexts";
}

/** Shows the numbers of judged and waiting contexts, with a progress bar if both are exact. */
function renderQueueProgress({ counts, pendingContexts }) {
  if (!counts) return;
  // The server's count is partly a forecast, so it can be lower than what the page holds.
  const waitingCount = Math.max(counts.waiting, pendingContexts.length);
  const totalCount = counts.judged + waitingCount;
  const areCountsExact = Math.max(counts.judged, waitingCount) < MAX_PROGRESS_COUNT;
  setText("progress-counts", `${formatCount(counts.judged)} judged · ${formatCount(waitingCount)} waiting`);

  const progressBar = getElement("progress");
  progressBar.max = totalCount || 1;
  progressBar.value = counts.judged;
  progressBar.hidden = !(totalCount > 0 && areCountsExact);
}

/** Shows the position in a round of questions, such as "3 of 10". */
function renderQuestionProgress({ counts: { questionCount }, pendingContexts }) {
  const completedCount = questionCount - pendingContexts.length;
  setText("progress-counts", `${Math.min(completedCount + 1, questionCount)} of ${questionCount}`);

  const progressBar = getElement("progress");
  progressBar.max = questionCount;
  progressBar.value = completedCount;
  progressBar.hidden = false;
}

/** Shows the badge that says whether all answers have reached the server. */
function renderSaveStatus({ outbox, requestError, rejectionMessage, hasSavedAnswer }) {
  const hasUnsentAnswers = !outbox.isEmpty;
  const badge = getElement("save-status");
  if (rejectionMessage || (hasUnsentAnswers && requestError)) {
    badge.textContent = "Not saved";
    badge.className = "badge dot error";
  } else if (hasUnsentAnswers) {
    badge.textContent = "Saving";
    badge.className = "badge dot";
  } else {
    badge.textContent = "Saved";
    badge.className = "badge dot success";
  }
  badge.hidden = !(hasUnsentAnswers || hasSavedAnswer || rejectionMessage);
}

/** Shows or hides the notices for a rejected answer and for a failed request. */
function renderErrors({ outbox, requestError, rejectionMessage, isLoggedOut }) {
  getElement("rejection").hidden = !rejectionMessage;
  setText("rejection-message", rejectionMessage);

  let message = isLoggedOut ? "You are logged out." : "The server is not answering. Trying again.";
  const unsentCount = outbox.answers.length;
  if (unsentCount > 0) {
    const subject = unsentCount === 1 ? "1 answer is" : `${unsentCount} answers are`;
    message += ` ${subject} kept in this browser and will be sent.`;
  }
  getElement("request-error").hidden = !requestError;
  setText("request-error-message", message);
  getElement("log-in").hidden = !isLoggedOut;
}
