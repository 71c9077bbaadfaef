/**
 * The queue of answers that the server has not confirmed yet. An answer is the body of `POST judgments`.
 *
 * Answers are kept in localStorage under the editor's id, so they survive a reload or a new login, and are never sent
 * as another editor. All tabs of the editor share them. Two tabs may send the same answer; its idempotency `key` makes
 * the server save it once.
 */
export class Outbox {
  /** `storagePrefix` names the endpoint that the answers go to, and the editor. */
  constructor(storagePrefix) {
    this.storagePrefix = storagePrefix;
  }

  /** The unsent answers, oldest first. */
  get answers() {
    const storageKeys = Object.keys(localStorage).filter((storageKey) => storageKey.startsWith(this.storagePrefix));
    const answers = storageKeys.sort().map((storageKey) => JSON.parse(localStorage.getItem(storageKey)));
    // Another tab may have removed an item since the keys were listed.
    return answers.filter((answer) => answer !== null);
  }

  get isEmpty() {
    return this.answers.length === 0;
  }

  /** Stores `answer` with a new `key`, which consists of a timestamp and three random numbers, and returns that key. */
  addAnswer(answer) {
    // The timestamps must increase even if the system clock goes back, because they define the order of the answers.
    const lastTimestamp = parseInt(this.answers.at(-1)?.key ?? 0);
    const timestamp = Math.max(Date.now(), lastTimestamp + 1);
    // crypto.randomUUID is not available on plain HTTP.
    const randomNumbers = crypto.getRandomValues(new Uint32Array(3));
    const key = [timestamp, ...randomNumbers].join("-");
    localStorage.setItem(this.storagePrefix + key, JSON.stringify({ ...answer, key }));
    return key;
  }

  removeAnswer(answer) {
    localStorage.removeItem(this.storagePrefix + answer.key);
  }

  /** Calls `listener(answer)` whenever another tab adds an answer. */
  onAnswerFromOtherTab(listener) {
    addEventListener("storage", ({ key, newValue }) => {
      if (key?.startsWith(this.storagePrefix) && newValue) listener(JSON.parse(newValue));
    });
  }
}
