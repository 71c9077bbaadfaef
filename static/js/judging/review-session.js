// The state of the review page, and its client for the API.
import { ApiClient } from "./api.js";
import { JudgingSession } from "./session.js";

/** Calls the review endpoints. Reviews need no leases, and skips last only while the page is open. */
export class ReviewApiClient extends ApiClient {
  #skippedIds = new Set();

  constructor(pageData) {
    super(pageData);
    this.filters.kind = pageData.kind;
    if (pageData.study) this.filters.study = Number(pageData.study);
    this.undoUrl = pageData.undoUrl;
  }

  async leaseContexts(includeSkipped) {
    if (includeSkipped) this.#skippedIds.clear();
    const query = new URLSearchParams(this.filters);
    for (const contextId of this.#skippedIds) query.append("skip", contextId);
    return { judged: 0, ...(await this.requestJson(`${this.queueUrl}?${query}`)) };
  }

  /** Leaves out the counts, which are those of the editors' queue. */
  async fetchStatus(contextId) {
    const { guidance } = await super.fetchStatus(contextId);
    return { guidance };
  }

  /** Saves the review `answer`. If it has `undoneKey`, undoes the review with that key instead. */
  async sendAnswer({ note, undoneKey, ...answer }) {
    if (answer.choice === "skip") this.#skippedIds.add(answer.context);
    if (answer.choice === "unskip") this.#skippedIds.delete(answer.context);
    if (["skip", "unskip"].includes(answer.choice)) return { next: [] };
    const body = { ...answer, key: undoneKey ?? answer.key, reason: note, editor: this.editorId };
    const guidance = await this.requestJson(undoneKey ? this.undoUrl : this.queueUrl, body);
    return { guidance, next: [] };
  }

  async fetchRecentJudgments() {
    return [];
  }
}

/** An admin's contexts to review. A context has the shape of the API's ReviewContext. */
export class ReviewSession extends JudgingSession {
  /** The reasons of refused and undone reviews by context id, to fill in when the context is shown again. */
  #draftNotesById = new Map();
  /** The ids of the contexts that this page has added to guidelines or examples, even if that was undone. */
  #publishedIds = new Set();

  submitAnswer(answerFields) {
    const contextId = this.currentContext.id;
    this.#draftNotesById.delete(contextId);
    if (answerFields.add_to) this.#publishedIds.add(contextId);
    super.submitAnswer(answerFields);
  }

  /** Returns whether editors have been shown the answer to `context`, which therefore cannot be gold. */
  isPublished(context) {
    return context.is_in_guidelines || this.#publishedIds.has(context.id);
  }

  undoLastAnswer() {
    const { shown, note } = this.recentAnswers[0];
    this.#draftNotesById.set(shown.id, note);
    super.undoLastAnswer();
  }

  getContextFields(context) {
    return { ...super.getContextFields(context), state: context.state };
  }

  buildRetraction({ shown, key, ...answerFields }) {
    return answerFields.choice === "skip" ? { choice: "unskip" } : { ...answerFields, undoneKey: key };
  }

  /** A second review of a context would be refused as stale, so the first one must be undone. */
  canReplaceAnswer() {
    return false;
  }

  /** Loads the context of the refused `answer` again if it still needs a review, after the one on the page. */
  async handleRejection(answer) {
    this.#draftNotesById.set(answer.context, answer.note);
    this.removeContext(answer.context);
    this.pendingContexts = this.pendingContexts.slice(0, 1);
  }

  getDraftNote(context) {
    return this.#draftNotesById.get(context.id) ?? super.getDraftNote(context);
  }
}
