// Renders what guides an editor: the guidelines, the meanings' examples, and the replies to their flags.
import { cloneTemplate, createElement, detectTextDirection, getElement, setExcerpt, setText } from "./dom.js";

const FLAG_EXCERPT = { maxCharsBefore: 20, maxCharsAfter: 40 };

/** For each term name, the guidelines and examples that the page showed last, as JSON. */
const guidanceJsonByTerm = new Map();
let renderedTermName;
let renderedFlagsJson;

/** Shows the guidelines and examples of `context`. If they have changed, marks them as updated. */
export function renderGuidelines(context) {
  const meanings = context.choices.filter((meaning) => meaning.examples.length);
  const examples = meanings.map((meaning) => [meaning.name, meaning.examples]);
  const guidanceJson = JSON.stringify([context.guidelines_html, context.term_guidelines_html, examples]);
  const previousJson = guidanceJsonByTerm.get(context.term) ?? guidanceJson;
  const hasChanged = guidanceJson !== previousJson;
  if (context.term === renderedTermName && !hasChanged) return;

  // The server renders the Markdown, and escapes any HTML in it.
  getElement("study-guidelines").innerHTML = context.guidelines_html;
  getElement("term-guidelines").innerHTML = context.term_guidelines_html;
  getElement("examples").replaceChildren(...meanings.flatMap(createExampleElements));
  getElement("guidelines").hidden = !(context.guidelines_html || context.term_guidelines_html || meanings.length);
  getElement("guidelines-changed").hidden = !hasChanged;
  guidanceJsonByTerm.set(context.term, guidanceJson);
  renderedTermName = context.term;
}

/** Returns the heading and the list of the examples of `meaning`. */
function createExampleElements(meaning) {
  const list = document.createElement("ul");
  for (const example of meaning.examples) {
    const item = createElement("li", example);
    item.dir = detectTextDirection(example);
    list.append(item);
  }
  return [createElement("h3", `Examples of “${meaning.name}”`), list];
}

/** Lists the editor's `flags`, and shows the reply next to `context` if one of them is about it. */
export function renderFlags(flags, context) {
  const notice = getElement("reply-notice");
  const answeredFlag = flags.find((flag) => flag.context === context?.id && flag.reply);
  if (notice) notice.hidden = !answeredFlag;
  if (answeredFlag) {
    setText("reply-question", answeredFlag.question);
    setText("reply-text", answeredFlag.reply);
  }

  const flagsJson = JSON.stringify(flags);
  if (flagsJson === renderedFlagsJson) return;
  getElement("flags").replaceChildren(...flags.map(createFlagItem));
  getElement("flags-card").hidden = !flags.length;
  renderedFlagsJson = flagsJson;
}

function createFlagItem(flag) {
  const item = cloneTemplate("flag-template");
  const [excerpt, question, reply] = item.firstElementChild.children;
  setExcerpt(excerpt, flag.excerpt, FLAG_EXCERPT);
  question.textContent = flag.question;
  const ruling = flag.ruling ? `Settled as “${flag.ruling}”. ` : "";
  reply.textContent = flag.resolved_at ? `${ruling}${flag.reply}`.trim() : "No reply yet";
  reply.classList.toggle("resolved", Boolean(flag.resolved_at));
  return item;
}
