// The cost control on the utility-crossover chart. The server has computed all that depends on the cost, as one state
// for each step of the slider (`PolicyAdvice.states`). This script only selects a state and shows it.

/** Fill the table body `body` with `rows`, whose keys are those of templates/evaluation/policy_outcomes.html. */
function showOutcomeRows(body, rows) {
  for (const [index, row] of rows.entries()) {
    const tableRow = body.rows[index];
    for (const cell of tableRow.querySelectorAll("[data-text]")) {
      cell.textContent = row[cell.dataset.text];
    }
    tableRow.querySelector("rect.right").setAttribute("width", `${row.right}%`);
    tableRow.querySelector("rect.abstained").setAttribute("width", `${row.abstained}%`);
  }
}

/** Show `state` in the conclusion, on the chart and in the tables, and make `form` submit its policy. */
function showState(form, state) {
  form.elements.policy.value = state.policy;
  form.elements.provider.value = state.provider;
  form.querySelector("#use-policy")?.classList.toggle("primary", state.conclusion === "better");
  document.getElementById("advice").textContent = state.sentence;
  document.getElementById("evidence").textContent = state.evidence;

  const cursor = document.getElementById("cost-cursor");
  cursor.setAttribute("x", `${state.x}%`);
  cursor.querySelector("circle").setAttribute("cy", state.y);
  cursor.querySelector("text").textContent = state.label;
  for (const body of document.querySelectorAll("tbody[data-rows]")) {
    showOutcomeRows(body, state[body.dataset.rows]);
  }
}

/** Connect the chart in `form` to its slider, which is hidden but takes the keyboard's and screen readers' input. */
function initializePolicyForm(form) {
  const states = JSON.parse(document.getElementById("policy-states").textContent);
  const slider = form.elements.cost;
  const dragArea = document.getElementById("cost-drag-area");
  const plot = dragArea.querySelector("svg");

  function showSelectedCost() {
    showState(form, states[Math.round(slider.valueAsNumber / slider.step)]);
  }

  function selectCostAtPointer(event) {
    const { left, width } = plot.getBoundingClientRect();
    slider.valueAsNumber = (slider.max * (event.clientX - left)) / width; // the browser clamps it and rounds to a step
    showSelectedCost();
  }

  // A touch selects nothing until it moves sideways or ends, because it may be the start of scrolling the page.
  dragArea.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    dragArea.setPointerCapture(event.pointerId);
    if (event.pointerType !== "touch") selectCostAtPointer(event);
  });
  for (const eventType of ["pointermove", "pointerup"]) {
    dragArea.addEventListener(eventType, (event) => {
      if (dragArea.hasPointerCapture(event.pointerId)) selectCostAtPointer(event);
    });
  }
  dragArea.addEventListener("click", () => slider.focus({ preventScroll: true }));
  slider.addEventListener("input", showSelectedCost);
  // Enter in a field submits its form, which would change the policy of every term by accident.
  slider.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  addEventListener("pageshow", showSelectedCost); // the back button restores the slider's value, but not the texts
}

const policyForm = document.getElementById("policy");
if (policyForm) initializePolicyForm(policyForm); // the page has no form until some contexts are judged
