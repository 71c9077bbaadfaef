"""Stored predictions with chosen answers, for the tests of figures that compare providers."""

import numpy as np

from labeling.evaluation.count_cache import STALE_REVISION
from labeling.evaluation.models import Run
from labeling.evaluation.scoring import ANSWER_DTYPE
from tests.support.jobs import run_job_inline


def store_predictions(term, provider, answers):
    """Train `provider` for `term`, and replace its M-way predictions with `answers`, in the order of the contexts.

    An answer is a meaning's name and a confidence.
    """
    assert run_job_inline("train", term, provider=provider).state == "done"
    meaning_ids = dict(term.meanings.values_list("name", "id"))
    run = Run.objects.get(version__term=term, version__provider=provider, version__mode="m-way", version__live=True)
    predictions = np.frombuffer(run.answers, ANSWER_DTYPE).copy()
    predictions["meaning"] = [meaning_ids[name] for name, _ in answers]
    predictions["confidence"] = [confidence for _, confidence in answers]
    Run.objects.filter(pk=run.pk).update(answers=predictions.tobytes(), revision=STALE_REVISION)
