/**
 * The answers that revisions have replaced, which Undo restores. An entry is {choice, note, seconds, key, index}, where
 * `index` was its position in the recent answers.
 *
 * Entries are kept in sessionStorage under the `key` of the replacing answer, so they survive a reload.
 */
const STORAGE_PREFIX = "replaced:";

/** Returns the answer that the answer with `answerKey` replaced, or null if it was the first on its context. */
export function getReplacedAnswer(answerKey) {
  return JSON.parse(sessionStorage.getItem(STORAGE_PREFIX + answerKey));
}

export function setReplacedAnswer(answerKey, replacedAnswer) {
  sessionStorage.setItem(STORAGE_PREFIX + answerKey, JSON.stringify(replacedAnswer));
}
