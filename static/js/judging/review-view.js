// Renders what the review page adds to the editors' page: the votes, flags, label and model's answer of a context.
import { cloneTemplate, createElement, getElement, setChildTexts, setText } from "./dom.js";
import { JudgingView } from "./view.js";

/** Returns the checkboxes for what can be saved with a label. */
export function getOptionCheckboxes() {
  return [...document.querySelectorAll(".review-options input")];
}

function getVoterName(vote) {
  return vote.by_program ? `${vote.editor} (program)` : vote.editor;
}

/** Returns the rows below `context`, each as [who, answer, remark]. */
function listEvidence({ flags, votes, label, prediction }) {
  const rows = flags.map((flag) => [`${flag.editor} asks`, flag.question, ""]);
  if (prediction) {
    rows.push(["Model", prediction.answer, `${Math.round(100 * prediction.confidence)}% confident`]);
  }
  if (label && label !== "disputed") rows.push(["Label", label, ""]);
  for (const vote of votes) rows.push([getVoterName(vote), vote.answer, vote.note && `“${vote.note}”`]);
  return rows;
}

function createEvidenceRow([who, answer, remark]) {
  const row = cloneTemplate("evidence-template");
  row.querySelector("dt").textContent = who;
  setChildTexts(row.querySelector("dd"), [answer, remark]);
  return row;
}

/** Returns the chips for the button of the meaning `meaningId`: who or what chose it for `context`. */
function createChips(context, meaningId) {
  const votes = context.votes.filter((vote) => vote.choice === meaningId);
  const names = votes.map(getVoterName);
  if (context.meanings.includes(meaningId)) names.unshift("Label");
  const chips = names.map((name) => createElement("span", name));
  for (const chip of chips) chip.className = "chip";
  if (context.prediction?.choice === meaningId) {
    const modelChip = createElement("span", "Model");
    modelChip.className = "chip model";
    chips.push(modelChip);
  }
  return chips;
}

/** Renders a ReviewSession. */
export class ReviewView extends JudgingView {
  renderContext(context, session) {
    super.renderContext(context, session);
    const evidence = listEvidence(context);
    getElement("evidence").replaceChildren(...evidence.map(createEvidenceRow));
    for (const [who, answer, remark] of evidence) this.queueAnnouncement(`${who}: ${answer}. ${remark}`);

    const revisedAnswer = session.answerInRevision;
    for (const checkbox of getOptionCheckboxes()) checkbox.checked = checkbox.value === revisedAnswer?.add_to;
    const goldCheckbox = getElement("gold");
    goldCheckbox.disabled = session.isPublished(context);
    goldCheckbox.checked = !goldCheckbox.disabled && (revisedAnswer?.gold ?? context.gold);
  }

  renderChoices(context) {
    super.renderChoices(context);
    for (const button of getElement("choices").children) {
      const chips = createChips(context, Number(button.value));
      const container = button.querySelector(".chips") ?? document.createElement("span");
      container.className = "chips";
      container.hidden = !chips.length;
      // Replacing a chip between the press and the release of the mouse would cancel the click.
      if (container.textContent !== chips.map((chip) => chip.textContent).join("")) container.replaceChildren(...chips);
      if (!container.isConnected) button.lastElementChild.append(container);
    }
  }

  renderProgress({ counts, pendingContexts }) {
    if (!counts) return;
    const waitingCount = Math.max(counts.waiting, pendingContexts.length);
    setText("progress-counts", `${waitingCount.toLocaleString("en")} left`);
  }
}
