"""One provider's errors on one term: the confusion matrix, precision and recall, and the wrong predictions."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from labeling.core.exceptions import UserError
from labeling.corpus.models import Context, Verdict
from labeling.evaluation.metrics import EvaluationFilter, Scenario, TableRows, filter_versions
from labeling.evaluation.models import Run
from labeling.evaluation.scoring import (
    ANSWER_DTYPE,
    ASSUMED,
    EDITORIAL,
    LABEL_FIELDS,
    UNKNOWN_MEANING_ID,
    ContextLabels,
    apply_min_confidence,
    load_replacements,
    score_predictions,
)
from labeling.inventory.models import OTHER_NAME, Term
from labeling.serving.model_cache import build_document_model, load_model
from labeling.serving.models import Mode, ModelVersion
from providers.base import Array
from providers.explanation import WordAttribution
from providers.labels import ABSTAINED_ID, OTHER_MEANING_ID
from providers.metrics.comparison import build_confusion_matrix, compute_share
from providers.text.mentions import MarkedContext


@dataclass(frozen=True)
class TermErrors:
    """The result of `analyze_term_errors`. The defaults describe a term that the provider has not been scored on."""

    label_kind: str = EDITORIAL
    """`EDITORIAL`, or `ASSUMED` if no scored context of the term has an editorial label."""
    scored_count: int = 0
    unscored_count: int = 0
    confusion_rows: TableRows = field(default_factory=list)
    """One row for each cell of the confusion matrix."""
    meaning_rows: TableRows = field(default_factory=list)
    """The precision and recall of each meaning, and of "other" if the provider can give that answer."""
    error_rows: TableRows = field(default_factory=list)
    """The contexts that did not earn full credit, highest confidence first."""

    def to_dict(self) -> dict[str, Any]:
        """Return the analysis under its keys in the API."""
        return {
            "labels": self.label_kind,
            "n": self.scored_count,
            "left_out": self.unscored_count,
            "confusion": self.confusion_rows,
            "meanings": self.meaning_rows,
            "wrong": self.error_rows,
        }


def analyze_term_errors(evaluation_filter: EvaluationFilter, term: Term) -> TermErrors:
    """Return the M-way errors that the selected provider makes on the contexts of `term` in the selected test set."""
    metrics = evaluation_filter.metrics
    run = metrics.get_m_way_runs(evaluation_filter.provider).filter(part__term=term).first()
    if run is None:
        return TermErrors()
    can_use_assumed_labels = term.pk in metrics.get_term_counts(
        Scenario(evaluation_filter.provider, label_kind=ASSUMED)
    )
    label_kind = ASSUMED if can_use_assumed_labels and not run.outcomes else EDITORIAL
    replacements = load_replacements([term.pk])
    marked_contexts, correct_ids_by_context = _load_contexts(run, label_kind, replacements)
    min_confidence = metrics.get_min_confidence(evaluation_filter.provider, term.pk)
    outcomes = apply_min_confidence(_score_run(run, correct_ids_by_context, replacements), min_confidence)
    class_names = dict(term.meanings.values_list("id", "name")) | {
        OTHER_MEANING_ID: OTHER_NAME,
        UNKNOWN_MEANING_ID: "unknown meaning",
        ABSTAINED_ID: "no answer",
    }

    true_classes = []
    predicted_classes = []
    error_rows = []
    for context_id, predicted_id, confidence, credit in outcomes.tolist():
        correct_ids = correct_ids_by_context[context_id]
        predicted_class = predicted_id if predicted_id in class_names else UNKNOWN_MEANING_ID
        predicted_classes.append(predicted_class)
        true_classes.append(_select_true_class(correct_ids, predicted_id))
        if credit < 1:
            marked_context = marked_contexts[context_id]
            error_rows.append(
                {
                    "id": context_id,
                    "label": "; ".join(class_names[meaning_id] for meaning_id in correct_ids),
                    "answer": class_names[predicted_class],
                    "confidence": confidence,
                    "credit": credit,
                    "context": marked_context.text,
                    "start": marked_context.start,
                    "end": marked_context.end,
                }
            )
    error_rows.sort(key=lambda row: (-row["confidence"], row["id"]))

    occurring_classes = {*true_classes, *predicted_classes}
    occurring_names = {class_id: name for class_id, name in class_names.items() if class_id in occurring_classes}
    matrix = build_confusion_matrix(true_classes, predicted_classes, list(occurring_names))
    return TermErrors(
        label_kind=label_kind,
        scored_count=len(outcomes),
        unscored_count=len(marked_contexts) - len(outcomes),
        confusion_rows=_build_confusion_rows(matrix, occurring_names),
        meaning_rows=_build_meaning_rows(matrix, occurring_names, run.can_answer_other),
        error_rows=error_rows,
    )


def find_explaining_version(term_id: int, provider: str) -> ModelVersion:
    """Return the M-way version that answers for the term `term_id` and `provider`, or raise `UserError`."""
    version = filter_versions(provider).filter(term=term_id, mode=Mode.M_WAY).first()
    if version is None:
        model_name = f"{provider} model" if provider else "model"
        raise UserError(f"No {model_name} is served for this term, so nothing can explain its answer.", "not_found")
    return version


def explain_prediction(context: Context, provider: str) -> list[WordAttribution]:
    """Return the words of `context` that decide the M-way prediction of `provider`, which may be `ACTIVE_MODELS`.

    There are none if an alias, an excluded phrase or a definition decides it.
    """
    version = find_explaining_version(context.term_id, provider)
    model = build_document_model(context.term, load_model(version.pk, version.digest))
    scores = model.predict([context.marked_text])
    if scores.is_decided_by_rule(0):
        return []
    [meaning_id] = model.select_meaning_ids(scores._replace(abstained=None))
    return model.explain(context.marked_text, meaning_id)


def _load_contexts(
    run: Run, label_kind: str, replacements: dict[int, int]
) -> tuple[dict[int, MarkedContext], dict[int, list[int]]]:
    """Return the texts of the contexts of `run`, and the correct meaning ids of those with a label of `label_kind`.

    Both are keyed by context id.
    """
    marked_contexts = {}
    correct_ids_by_context = {}
    for text, start, end, *label_values in run.part.get_contexts().values_list("text", "start", "end", *LABEL_FIELDS):
        labels = ContextLabels(*label_values).replace_meanings(replacements)
        marked_contexts[labels.context_id] = MarkedContext(text, start, end)
        for kind, correct_ids in labels.iterate_labels():
            if kind == label_kind:
                correct_ids_by_context[labels.context_id] = correct_ids
    return marked_contexts, correct_ids_by_context


def _score_run(run: Run, correct_ids_by_context: dict[int, list[int]], replacements: dict[int, int]) -> Array:
    """Return an `OUTCOME_DTYPE` record for each context in `correct_ids_by_context` that `run` has predicted."""
    # `score_predictions` returns outcomes only for editorial labels, so assumed labels are passed as editorial too.
    labels = [
        ContextLabels(context_id, Verdict.MEANING, correct_ids, assumed_meaning_id=None)
        for context_id, correct_ids in correct_ids_by_context.items()
    ]
    predictions = np.frombuffer(run.answers, ANSWER_DTYPE)
    return score_predictions(predictions, labels, target_id=None, replacements=replacements).outcomes


def _select_true_class(correct_ids: list[int], predicted_id: int) -> int:
    """Return the one class of `correct_ids` that counts in the confusion matrix, preferring `predicted_id`."""
    return predicted_id if predicted_id in correct_ids else correct_ids[0]


def _is_meaning(class_id: int) -> bool:
    return class_id not in (OTHER_MEANING_ID, UNKNOWN_MEANING_ID, ABSTAINED_ID)


def _build_confusion_rows(matrix: Array, class_names: dict[int, str]) -> TableRows:
    """Return a row for each cell of `matrix`, whose shape is (true class, predicted class) in `class_names` order.

    Classes that are never a label get no matrix row. A class that is no meaning gets a column only if predicted.
    """
    rows = []
    for true_index, label_name in enumerate(class_names.values()):
        labelled_count = int(matrix[true_index].sum())
        if not labelled_count:
            continue
        for predicted_index, (class_id, answer_name) in enumerate(class_names.items()):
            if _is_meaning(class_id) or matrix[:, predicted_index].any():
                count = int(matrix[true_index, predicted_index])
                share_columns = compute_share(count, labelled_count)
                rows.append({"label": label_name, "answer": answer_name, "contexts": count, **share_columns})
    return rows


def _build_meaning_rows(matrix: Array, class_names: dict[int, str], can_answer_other: bool) -> TableRows:
    """Return each meaning's precision and recall in `matrix`, whose shape is (true class, predicted class).

    "Other" gets a row only if `can_answer_other` is set.
    """
    rows = []
    for index, (class_id, name) in enumerate(class_names.items()):
        has_row = can_answer_other if class_id == OTHER_MEANING_ID else _is_meaning(class_id)
        if not has_row:
            continue
        correct_count = int(matrix[index, index])
        labelled_count = int(matrix[index].sum())
        predicted_count = int(matrix[:, index].sum())
        rows.append(
            {
                "meaning": name,
                "labelled": labelled_count,
                "answered": predicted_count,
                **compute_share(correct_count, predicted_count, "precision", interval_prefix="precision_"),
                **compute_share(correct_count, labelled_count, "recall", interval_prefix="recall_"),
            }
        )
    return rows
