// The judging page's client for the public API.

const REQUEST_TIMEOUT_MS = 40_000;
const MAX_LISTED_FLAGS = 20;
const LOGGED_OUT_STATUSES = [401, 403];
const CONFLICT_STATUS = 409;
const REJECTED_STATUSES = [400, 404, CONFLICT_STATUS];

/**
 * A failed API call. `isLoggedOut`: the editor must log in again. `isRejected`: repeating the call cannot succeed.
 * `isOutdated`: it was rejected because the term's meanings have changed.
 */
class ApiError extends Error {
  constructor(message, { isLoggedOut = false, isRejected = false, isOutdated = false }) {
    super(message);
    this.isLoggedOut = isLoggedOut;
    this.isRejected = isRejected;
    this.isOutdated = isOutdated;
  }
}

/** Converts the response to `POST judgments` into the result of `ApiClient.sendAnswer`. */
function convertJudgmentResponse({ choices, next, withdrawn }) {
  return { guidance: choices && { choices }, next, withdrawn };
}

/** Calls the API as the logged-in editor. */
export class ApiClient {
  /** The parameter is the `dataset` of the element #judge, so all its values are strings. */
  constructor({ editor, username, csrf, term, testSet, queueUrl, judgmentsUrl, statusUrl, flagsUrl }) {
    this.editorId = Number(editor);
    this.username = username;
    this.csrfToken = csrf;
    // The request parameters that restrict the page to one term or one test set.
    this.filters = {};
    if (term) this.filters.term = Number(term);
    if (testSet) this.filters.test_set = Number(testSet);
    this.statusUrl = statusUrl;
    this.flagsUrl = flagsUrl;
    this.queueUrl = queueUrl;
    this.judgmentsUrl = judgmentsUrl;
  }

  /** Releases the editor's leases, and returns a new batch with the counts: {contexts, judged, waiting, skipped}. */
  leaseContexts(includeSkipped) {
    return this.requestJson(this.queueUrl, { ...this.filters, skipped: includeSkipped });
  }

  /** Returns {guidance, counts}: the current choices and guidelines for the context `contextId`, and the counts. */
  async fetchStatus(contextId) {
    const query = new URLSearchParams({ ...this.filters, context: contextId });
    const { judged, waiting, skipped, ...guidance } = await this.requestJson(`${this.statusUrl}?${query}`);
    return { guidance, counts: { judged, waiting, skipped } };
  }

  /** Returns the editor's newest flags with their replies, or none on a page without flags. */
  async fetchFlags() {
    if (!this.flagsUrl) return [];
    const query = new URLSearchParams({ editor: this.username, page_size: MAX_LISTED_FLAGS });
    const page = await this.requestJson(`${this.flagsUrl}?${query}`);
    return page.results;
  }

  /**
   * Saves `answer`, an item of the outbox. The result has the term's current `guidance`, any newly leased contexts in
   * `next`, and in `withdrawn` those of `pendingIds` that no longer need an answer.
   */
  async sendAnswer(answer, pendingIds) {
    const body = { ...answer, ...this.filters, editor: this.editorId, pending: pendingIds };
    return convertJudgmentResponse(await this.requestJson(this.judgmentsUrl, body));
  }

  /** Returns the editor's `count` newest judgments. */
  async fetchRecentJudgments(count) {
    const query = new URLSearchParams({ ...this.filters, page_size: count });
    const page = await this.requestJson(`${this.judgmentsUrl}?${query}`);
    return page.results;
  }

  /**
   * Reads the current CSRF token from a fresh copy of the page, because logging in (in another tab, say) changes it.
   * Throws an ApiError unless the same editor is logged in.
   */
  async refreshCsrfToken() {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
    const freshPage = new DOMParser().parseFromString(await response.text(), "text/html");
    const pageData = freshPage.getElementById("judge")?.dataset;
    if (Number(pageData?.editor) !== this.editorId) throw new ApiError("Logged out", { isLoggedOut: true });
    this.csrfToken = pageData.csrf;
  }

  /** Sends a POST request with `body`, or a GET request if there is none, and returns the decoded response. */
  async requestJson(url, body) {
    const response = await fetch(url, {
      method: body ? "POST" : "GET",
      headers: { "Content-Type": "application/json", "X-CSRFToken": this.csrfToken },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
    });
    if (response.ok) return response.json();
    const { error } = await response.json().catch(() => ({}));
    throw new ApiError(error?.message, {
      isLoggedOut: LOGGED_OUT_STATUSES.includes(response.status),
      // A response without `error` comes from a proxy and not from the API, so a retry may still succeed.
      isRejected: Boolean(error) && REJECTED_STATUSES.includes(response.status),
      isOutdated: response.status === CONFLICT_STATUS,
    });
  }
}

/** Calls the API for one round of questions, whose contexts are fixed and need no leases. */
export class QuestionRoundApiClient extends ApiClient {
  constructor(pageData) {
    super(pageData);
    this.roundId = pageData.round;
    this.answersUrl = pageData.answersUrl;
    this.finishUrl = pageData.finishUrl;
  }

  /** Returns the open questions with the counts, to which it adds `questionCount`. */
  async leaseContexts() {
    const round = await this.requestJson(this.queueUrl);
    // The last answer finishes a round, unless an editor gave it through the ordinary queue.
    if (round.state === "asking" && !round.contexts.length) await this.requestJson(this.finishUrl, {});
    return {
      contexts: round.contexts,
      judged: round.answered_count,
      waiting: round.contexts.length,
      skipped: 0,
      questionCount: round.question_count,
    };
  }

  /** Leaves out the counts, which are those of the ordinary queue. */
  async fetchStatus(contextId) {
    const { guidance } = await super.fetchStatus(contextId);
    return { guidance };
  }

  async sendAnswer(answer) {
    return convertJudgmentResponse(await this.requestJson(this.answersUrl, { ...answer, editor: this.editorId }));
  }

  async fetchRecentJudgments(count) {
    const page = await this.requestJson(`${this.judgmentsUrl}?page_size=${count}&question_round=${this.roundId}`);
    return page.results;
  }
}
