// The state of the judging page, and its synchronization with the server.
import { getReplacedAnswer, setReplacedAnswer } from "./revisions.js";

export const MAX_PROGRESS_COUNT = 10_000; // Must equal MAX_PROGRESS_COUNT in labeling/judging/services/queue.py.
const MAX_RECENT_ANSWERS = 20;
const RETRY_DELAY_MS = 2000;
/** How often an idle page asks for contexts if it has none, and otherwise for the current choices and guidelines. */
const POLL_INTERVAL_MS = 10_000;
/** The choices that leave a context unanswered, each with the choice that retracts it. */
const RETRACTIONS_BY_CHOICE = { skip: "unskip", flag: "unflag" };
/** What an answer adds to the counts, by choice. */
const COUNT_CHANGES_BY_CHOICE = { skip: { skipped: 1 }, flag: { waiting: -1 } };
const JUDGMENT_COUNT_CHANGES = { judged: 1, waiting: -1 };

/** Returns what identifies `choices` on the buttons, as JSON. */
function encodeChoices(choices) {
  return JSON.stringify(choices.map(({ id, name, description }) => [id, name, description]));
}

/**
 * An editor's leased contexts and recent answers.
 *
 * Updates are optimistic: an action changes this state at once, and the outbox delivers it to the server later, in
 * order. A context has the shape of the API's LeasedContext.
 */
export class JudgingSession {
  /** The leased contexts that have no answer yet, in order. */
  pendingContexts = [];
  /** Newest first. Like a judgment from the API, each is {shown, choice, note, key}, where `shown` is the context. */
  recentAnswers = [];
  /** The editor's newest flags, in the shape of the API's Flag. */
  flags = [];
  /** The item of `recentAnswers` that the editor is changing, or null. */
  answerInRevision = null;
  /** {judged, waiting, skipped} and, in a round of questions, `questionCount`; or null before the first lease. */
  counts = null;
  /** Whether the last lease request returned no contexts. */
  isQueueEmpty = false;
  /** Whether the server has confirmed an answer since the page was loaded. */
  hasSavedAnswer = false;
  /** The error of the last request if that request will be retried, or null. */
  requestError = null;
  /** The server's reason for rejecting an answer, until the editor's next action. */
  rejectionMessage = "";
  /** The name of the term whose meanings have just changed, until the editor's next action. */
  changedTermName = "";

  #isSynchronizing = false;
  #hasLoadedRecentAnswers = false;
  #includeSkippedInNextLease = false;
  /** Whether the queue has changed in a way that only the server can count. Gold contexts come with each batch. */
  #areCountsStale = false;
  #areFlagsStale = true;
  #timerId;

  /** `onChange` is called, without arguments, after every change of the state. */
  constructor(apiClient, outbox, onChange) {
    this.apiClient = apiClient;
    this.outbox = outbox;
    this.onChange = onChange;
    outbox.onAnswerFromOtherTab((answer) => {
      this.pendingContexts = this.pendingContexts.filter((context) => context.id !== answer.context);
      this.#scheduleSynchronization(RETRY_DELAY_MS); // The other tab may close before it has sent the answer.
      onChange();
    });
  }

  get isLoggedOut() {
    return Boolean(this.requestError?.isLoggedOut);
  }

  /** The context to show, or undefined if there is none or the editor is logged out. */
  get currentContext() {
    if (this.isLoggedOut) return undefined;
    return this.answerInRevision?.shown ?? this.pendingContexts[0];
  }

  /** Whether there is no context to show, and the server has confirmed that it has none to offer. */
  get isFinished() {
    return !this.currentContext && this.isQueueEmpty && !this.requestError;
  }

  /** Answers the current context. `answerFields.choice` is a meaning id, "other", "cannot tell", "skip" or "flag". */
  submitAnswer(answerFields) {
    const context = this.currentContext;
    const revisedAnswer = this.answerInRevision;
    const isReplacement = revisedAnswer && this.canReplaceAnswer(revisedAnswer, answerFields);
    if (revisedAnswer && !isReplacement) this.#queueAnswer(context, this.buildRetraction(revisedAnswer));
    const key = this.#queueAnswer(context, answerFields);
    if (revisedAnswer) this.#adjustCounts(revisedAnswer.choice, -1);
    if (isReplacement) {
      const { shown, ...replacedFields } = revisedAnswer;
      setReplacedAnswer(key, { ...replacedFields, index: this.recentAnswers.indexOf(revisedAnswer) });
    }
    this.#adjustCounts(answerFields.choice, 1);
    this.removeContext(context.id);
    const answer = { ...answerFields, shown: context, key };
    this.recentAnswers = [answer, ...this.recentAnswers].slice(0, MAX_RECENT_ANSWERS);
    this.#finishAction();
  }

  /** Returns whether the server replaces `recentAnswer` with `newAnswer`. Otherwise it must be retracted first. */
  canReplaceAnswer(recentAnswer, newAnswer) {
    return !(recentAnswer.choice in RETRACTIONS_BY_CHOICE || newAnswer.choice in RETRACTIONS_BY_CHOICE);
  }

  /** Returns the fields of the answer that retracts `recentAnswer`. */
  buildRetraction(recentAnswer) {
    return { choice: RETRACTIONS_BY_CHOICE[recentAnswer.choice] ?? "undo" };
  }

  /** Undoes the newest answer: restores the answer that it replaced, or else shows its context again. */
  undoLastAnswer() {
    const [recentAnswer] = this.recentAnswers;
    const context = recentAnswer.shown;
    const replacedAnswer = getReplacedAnswer(recentAnswer.key);
    this.removeContext(context.id);
    if (replacedAnswer) {
      this.#restoreAnswer(context, replacedAnswer);
    } else {
      this.#queueAnswer(context, this.buildRetraction(recentAnswer));
      this.#adjustCounts(recentAnswer.choice, -1);
      this.pendingContexts.unshift(context);
    }
    this.#finishAction();
  }

  /** Gives `context` the `replacedAnswer` again, at its former position in the recent answers. */
  #restoreAnswer(context, replacedAnswer) {
    const { choice, note, seconds, index } = replacedAnswer;
    const key = this.#queueAnswer(context, { choice, note, seconds });
    setReplacedAnswer(key, getReplacedAnswer(replacedAnswer.key)); // It may itself have been a revision.
    this.recentAnswers = this.recentAnswers.toSpliced(index, 0, { shown: context, choice, note, seconds, key });
  }

  /** Adds an answer with `answerFields` on `context` to the outbox, and returns its key. */
  #queueAnswer(context, answerFields) {
    return this.outbox.addAnswer({ ...this.getContextFields(context), ...answerFields });
  }

  /** Returns the fields with which an answer says what it is about. */
  getContextFields(context) {
    return { context: context.id, offered: context.choices.map((meaning) => meaning.id) };
  }

  /** Returns the note to fill in when `context` is shown. */
  getDraftNote(context) {
    return context.draftNote ?? "";
  }

  /** Shows the context of `recentAnswer` again, so that the next answer replaces it. */
  startRevision(recentAnswer) {
    this.answerInRevision = recentAnswer;
    this.onChange();
  }

  cancelRevision() {
    this.answerInRevision = null;
    this.onChange();
  }

  /** Asks the server to offer the contexts that the editor has skipped. */
  requestSkippedContexts() {
    this.#includeSkippedInNextLease = true;
    this.#finishAction();
  }

  /** Sends the outbox and loads contexts, one request at a time, until both are done. Retries after an error. */
  async synchronize() {
    if (this.#isSynchronizing) return;
    this.#isSynchronizing = true;
    clearTimeout(this.#timerId);
    try {
      if (this.isLoggedOut) await this.apiClient.refreshCsrfToken();
      if (this.outbox.isEmpty) this.#markStale();
      do {
        await this.#sendNextRequest();
        this.requestError = null;
        this.onChange();
      } while (this.#needsRequest());
      this.#scheduleSynchronization(POLL_INTERVAL_MS);
    } catch (error) {
      this.requestError = error;
      this.#scheduleSynchronization(RETRY_DELAY_MS);
      this.onChange();
    }
    this.#isSynchronizing = false;
  }

  /** Makes an idle page load what others may have changed. */
  #markStale() {
    this.#areCountsStale = true;
    this.#areFlagsStale ||= this.#hasOpenFlag;
  }

  get #hasOpenFlag() {
    return this.flags.some((flag) => !flag.resolved_at);
  }

  get #needsContexts() {
    return !this.pendingContexts.length && !this.isQueueEmpty;
  }

  #needsRequest() {
    return this.#needsContexts || !this.outbox.isEmpty || this.#areCountsStale || this.#areFlagsStale;
  }

  /** Sends the most urgent request. Answers go first, because a new lease would otherwise repeat their contexts. */
  async #sendNextRequest() {
    const [oldestAnswer] = this.outbox.answers;
    if (oldestAnswer) await this.#sendAnswer(oldestAnswer);
    else if (!this.#hasLoadedRecentAnswers) await this.#loadRecentAnswers();
    else if (this.#areFlagsStale && !this.#needsContexts) await this.#loadFlags();
    else if (!this.pendingContexts.length) await this.#leaseContexts();
    else await this.#refreshStatus((this.currentContext ?? this.pendingContexts[0]).id);
  }

  /** Sends `answer`, and removes it from the outbox once the server has saved or rejected it. */
  async #sendAnswer(answer) {
    try {
      const pendingIds = this.pendingContexts.map((context) => context.id);
      const { guidance, next, withdrawn = [] } = await this.apiClient.sendAnswer(answer, pendingIds);
      if (guidance) this.#updateGuidance(answer.context, guidance);
      this.#dropContexts(withdrawn);
      // Before the first lease, these contexts are ignored, so that the page makes that request and gets the counts.
      if (this.counts) this.#addContexts(next);
      this.#areCountsStale ||= next.length > 0 || withdrawn.length > 0;
      this.#areFlagsStale ||= ["flag", "unflag"].includes(answer.choice) || (next.length > 0 && this.#hasOpenFlag);
      this.hasSavedAnswer = true;
    } catch (error) {
      if (!error.isRejected) throw error;
      await this.handleRejection(answer, error);
      this.rejectionMessage = error.message;
    }
    this.isQueueEmpty = false;
    this.outbox.removeAnswer(answer);
  }

  /** Updates the state after the server has rejected `answer` with `error`. */
  async handleRejection(answer, error) {
    if (error.isOutdated) {
      await this.#refreshStatus(answer.context);
      this.#reopenAnswer(answer);
    } else {
      this.removeContext(answer.context);
      this.pendingContexts = []; // They may be out of date for the same reason.
    }
  }

  /**
   * Removes the pending contexts `contextIds`, except those that the editor is working on: the first one, for which
   * they may be about to press a key, and any that has returned through an undo or a rejection.
   */
  #dropContexts(contextIds) {
    const unsentIds = this.outbox.answers.map((answer) => answer.context);
    this.pendingContexts = this.pendingContexts.filter((context, index) => {
      const isInUse = index === 0 || unsentIds.includes(context.id) || "draftNote" in context;
      return isInUse || !contextIds.includes(context.id);
    });
  }

  /** Makes the context of the rejected `answer` pending again, with its note, unless it has a newer answer. */
  #reopenAnswer(answer) {
    const recentAnswer = this.recentAnswers.find(({ key }) => key === answer.key);
    if (!recentAnswer) return;
    this.recentAnswers = this.recentAnswers.filter((otherAnswer) => otherAnswer !== recentAnswer);
    if (this.answerInRevision === recentAnswer) this.answerInRevision = null;
    this.#adjustCounts(answer.choice, -1);
    // It goes after the context on the page, for which the editor may be about to press a key.
    this.pendingContexts.splice(1, 0, { ...recentAnswer.shown, draftNote: answer.note });
  }

  /** Loads the counts and the guidance for the context `contextId`. If it is deleted, discards the pending contexts. */
  async #refreshStatus(contextId) {
    try {
      const { guidance, counts } = await this.apiClient.fetchStatus(contextId);
      this.#updateGuidance(contextId, guidance);
      if (!this.outbox.isEmpty) return; // The counts lack an answer that was given during the request.
      this.counts = counts ?? this.counts;
      this.#areCountsStale = false;
    } catch (error) {
      if (!error.isRejected) throw error;
      this.removeContext(contextId);
      this.pendingContexts = []; // Its whole term may have been deleted.
    }
  }

  /** Gives `guidance`, which has `choices` and may have guidelines, to all contexts of the term of `contextId`. */
  #updateGuidance(contextId, guidance) {
    const contexts = [...this.pendingContexts, ...this.recentAnswers.map((answer) => answer.shown)];
    const termName = contexts.find((context) => context.id === contextId)?.term;
    const termContexts = contexts.filter((context) => context.term === termName);
    const choicesJson = encodeChoices(guidance.choices);
    if (termContexts.some((context) => encodeChoices(context.choices) !== choicesJson)) {
      this.recentAnswers = [...this.recentAnswers]; // A new array makes the view show the new names.
      this.changedTermName = termName;
    }
    for (const context of termContexts) Object.assign(context, guidance);
  }

  /** Appends `contexts`, except pending or answered ones, which the server offers again after their lease expires. */
  #addContexts(contexts) {
    const pendingIds = this.pendingContexts.map((context) => context.id);
    const answeredIds = this.outbox.answers.map((answer) => answer.context);
    const knownIds = new Set([...pendingIds, ...answeredIds]);
    this.pendingContexts.push(...contexts.filter((context) => !knownIds.has(context.id)));
  }

  async #loadRecentAnswers() {
    this.recentAnswers = await this.apiClient.fetchRecentJudgments(MAX_RECENT_ANSWERS);
    this.#hasLoadedRecentAnswers = true;
  }

  async #loadFlags() {
    this.flags = await this.apiClient.fetchFlags();
    this.#areFlagsStale = false;
  }

  async #leaseContexts() {
    const { contexts, ...counts } = await this.apiClient.leaseContexts(this.#includeSkippedInNextLease);
    if (!this.outbox.isEmpty) return; // An undo or a revision during the request has made the response out of date.
    this.pendingContexts = contexts;
    this.counts = counts;
    this.#areCountsStale = false;
    this.isQueueEmpty = contexts.length === 0;
    this.#includeSkippedInNextLease = false;
  }

  /** Adds (`delta` 1) or subtracts (`delta` -1) one answer with `choice` in `counts`. A count at the limit stays. */
  #adjustCounts(choice, delta) {
    if (!this.counts) return;
    const changes = COUNT_CHANGES_BY_CHOICE[choice] ?? JUDGMENT_COUNT_CHANGES;
    for (const [countName, change] of Object.entries(changes)) {
      if (this.counts[countName] < MAX_PROGRESS_COUNT) this.counts[countName] += delta * change;
    }
  }

  /** Removes the context `contextId` from the pending contexts and the recent answers, and ends any revision. */
  removeContext(contextId) {
    this.pendingContexts = this.pendingContexts.filter((context) => context.id !== contextId);
    this.recentAnswers = this.recentAnswers.filter((answer) => answer.shown.id !== contextId);
    this.answerInRevision = null;
  }

  /** Clears the messages that an editor's action makes obsolete, renders the state, and starts sending. */
  #finishAction() {
    this.rejectionMessage = "";
    this.changedTermName = "";
    this.isQueueEmpty = false;
    this.onChange();
    this.synchronize();
  }

  /** Calls `synchronize` after `delayMs`, replacing any scheduled call. */
  #scheduleSynchronization(delayMs) {
    clearTimeout(this.#timerId);
    this.#timerId = setTimeout(() => {
      // A lease request releases the leases of all the editor's tabs, so an idle background tab must not make one.
      const isIdleInBackground = document.hidden && this.outbox.isEmpty;
      if (isIdleInBackground) this.#scheduleSynchronization(RETRY_DELAY_MS);
      else this.synchronize();
    }, delayMs);
  }
}
