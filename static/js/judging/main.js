// The entry point of the editors' page and of a round of questions.
import { ApiClient, QuestionRoundApiClient } from "./api.js";
import { JudgingControls } from "./controls.js";
import { getElement } from "./dom.js";
import { Outbox } from "./outbox.js";
import { JudgingSession } from "./session.js";
import { JudgingView } from "./view.js";

const pageData = getElement("judge").dataset;
// A round of questions has its own outbox, because its answers go to another endpoint.
const storagePrefix = pageData.round ? `question:${pageData.editor}:${pageData.round}:` : `answer:${pageData.editor}:`;
const outbox = new Outbox(storagePrefix);
const apiClient = pageData.round ? new QuestionRoundApiClient(pageData) : new ApiClient(pageData);
const view = new JudgingView();
const session = new JudgingSession(apiClient, outbox, handleSessionChange);

/** Renders the session. When a round of questions is finished, reloads the page, which then shows the training. */
function handleSessionChange() {
  view.renderSession(session);
  if (pageData.round && session.isFinished && outbox.isEmpty) location.reload();
}

new JudgingControls(session, view).addListeners();
session.synchronize();
