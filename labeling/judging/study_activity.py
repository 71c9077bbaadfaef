"""What the editors of a study have done so far, in a time that does not grow much with the study."""

from dataclasses import dataclass

from django.db.models import Exists, OuterRef, QuerySet

from labeling.corpus.models import Context, Verdict
from labeling.judging.agreement import Annotator, AnnotatorStatistics, QualityReport, compute_judgment_quality
from labeling.judging.effort import Effort, get_term_judgments, measure_editor_efforts, sum_efforts
from labeling.judging.models import Flag, Judgment, Study

SAMPLE_SIZE = 1000
"""In a larger study, agreement and pace are measured on the contexts of this many of the newest judgments."""


@dataclass(frozen=True)
class StudyActivity:
    """The work done in a study, its quality, and what waits for an admin's review."""

    effort: Effort
    report: QualityReport
    is_sampled: bool
    """Whether `report` covers only the newest judgments."""
    editors: list[tuple[Annotator, AnnotatorStatistics]]
    """Those of `report`, with the full `judgment_count` of people, and the members who have not started."""
    dispute_count: int
    flag_count: int


def load_study_activity(study: Study) -> StudyActivity:
    """Return the activity on the terms of `study`, including that from before they joined it."""
    efforts_by_name = measure_editor_efforts(study.terms)
    effort = sum_efforts(efforts_by_name.values())
    is_sampled = effort.judgment_count > SAMPLE_SIZE
    judgments = _sample_judgments(study) if is_sampled else get_term_judgments(study.terms)
    report = compute_judgment_quality(judgments)

    statistics = dict(report.editors)
    for name in {*efforts_by_name, *(editor.username for editor in study.editors.all())}:
        editor_statistics = statistics.setdefault(Annotator(by_program=False, name=name), AnnotatorStatistics())
        editor_statistics.judgment_count = efforts_by_name[name].judgment_count if name in efforts_by_name else 0
    return StudyActivity(
        effort=effort,
        report=report,
        is_sampled=is_sampled,
        editors=sorted(statistics.items()),
        dispute_count=Context.objects.filter(term__in=study.terms, verdict=Verdict.DISPUTED).count(),
        flag_count=Flag.objects.filter(context__term__assignment__study=study, resolved_at=None).count(),
    )


def _sample_judgments(study: Study) -> QuerySet[Judgment]:
    """Return all judgments of the contexts that got the `SAMPLE_SIZE` newest ones in `study`."""
    # With a subquery instead of a join, the database reads the judgments newest first and can stop early.
    is_in_study = Exists(Context.all_objects.filter(pk=OuterRef("context"), term__assignment__study=study))
    newest_judgments = Judgment.objects.filter(is_in_study, current=True).order_by("-id")[:SAMPLE_SIZE]
    return Judgment.objects.filter(context__in=newest_judgments.values("context"))
