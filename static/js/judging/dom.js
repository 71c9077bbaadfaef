// Reads and writes the elements of the judging page. Users' text is only ever set as textContent, never as HTML.

const RIGHT_TO_LEFT_PATTERN = /[\p{sc=Arab}\p{sc=Hebr}\p{sc=Syrc}\p{sc=Thaa}\p{sc=Nkoo}\p{sc=Adlm}]/u;

export function getElement(id) {
  return document.getElementById(id);
}

export function cloneTemplate(id) {
  return getElement(id).content.firstElementChild.cloneNode(true);
}

export function createElement(tagName, text) {
  const element = document.createElement(tagName);
  element.textContent = text;
  return element;
}

/** Sets the text of the element `id` if it differs, because a screen reader would repeat unchanged text. */
export function setText(id, text) {
  const element = getElement(id);
  if (element.textContent !== text) element.textContent = text;
}

/** Sets the text of each child element of `parent` to the item of `texts` with the same index. */
export function setChildTexts(parent, texts) {
  for (const [index, text] of texts.entries()) parent.children[index].textContent = text;
}

/** Returns "rtl" if most letters of `text` are written right to left. `dir="auto"` reads only the first letter. */
export function detectTextDirection(text) {
  const letters = text.match(/\p{L}/gu) ?? [];
  const rightToLeftCount = letters.filter((letter) => RIGHT_TO_LEFT_PATTERN.test(letter)).length;
  return rightToLeftCount > letters.length / 2 ? "rtl" : "ltr";
}

/** Returns [before, mention, after] of `context`, with each side truncated to its limit and marked with "…". */
export function truncateContext({ before, mention, after }, { maxCharsBefore, maxCharsAfter }) {
  // Spreading splits by code point, so that no surrogate pair is cut in half.
  const charsBefore = [...before];
  const charsAfter = [...after];
  return [
    charsBefore.length > maxCharsBefore ? `…${charsBefore.slice(-maxCharsBefore).join("")}` : before,
    mention,
    charsAfter.length > maxCharsAfter ? `${charsAfter.slice(0, maxCharsAfter).join("")}…` : after,
  ];
}

/** Puts `context`, truncated to any `limits`, into the three children of `element`, in the direction of its text. */
export function setExcerpt(element, context, limits) {
  const { before, mention, after } = context;
  element.dir = detectTextDirection(before + after);
  setChildTexts(element, limits ? truncateContext(context, limits) : [before, mention, after]);
}
