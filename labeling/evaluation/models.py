"""Stored evaluation results: predictions on test sets, baselines, daily accuracy and saved reports."""

from django.core.exceptions import ValidationError
from django.db import models

from labeling.corpus.models import TestPart, TestSet
from labeling.inventory.models import Meaning, Term
from labeling.serving.models import ModelVersion

MAX_REPORT_NAME_LENGTH = 200
MAX_NOTE_LENGTH = 700
MAX_NOTE_LINES = 6


class Run(models.Model):
    """The predictions of a model version, or of an imported system, for one term's part of a test set.

    `answers` holds `scoring.ANSWER_DTYPE` records. `counts`, `policy_counts` and `outcomes` (`scoring.OUTCOME_DTYPE`
    records) are derived from them and from the labels, and `count_cache.refresh_counts` keeps them current.
    """

    version = models.ForeignKey(ModelVersion, models.CASCADE, null=True, related_name="runs")
    system = models.CharField(
        max_length=200, blank=True, help_text="Instead of a version: whose answers were imported."
    )
    part = models.ForeignKey(TestPart, models.CASCADE, related_name="runs")
    size = models.PositiveIntegerField(help_text="The number of answers. If the part's differs, it is scored again.")
    revision = models.IntegerField(default=-1, help_text="The revision of the part that the counts reflect.")
    counts = models.JSONField(default=dict, help_text="For each kind of label: n, correct and abstained.")
    min_confidence = models.FloatField(default=0, help_text="The threshold that policy_counts reflects.")
    policy_counts = models.JSONField(default=dict, help_text="Like counts, but abstaining below min_confidence.")
    microseconds = models.FloatField(null=True, help_text="The mean time for one prediction at a time.")
    outcomes = models.BinaryField(default=b"", help_text="Packed records for the contexts with an editorial label.")
    answers = models.BinaryField(help_text="Packed records: context id, meaning id, confidence and share.")
    rules_digest = models.CharField(
        max_length=64,
        blank=True,
        help_text="Of the spellings, rules and replaced meanings applied. If the term's differs, it is scored again.",
    )
    can_answer_other = models.BooleanField(default=False, help_text="Whether “other” was a possible answer.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "part"], name="run_once")]


class CollectedOverlap(models.Model):
    """The contexts of a test part that overlap collected training data. A part that has none has no row.

    Training cuts the overlap, so a context inflates only the accuracy of models that are older than it.
    """

    part = models.OneToOneField(TestPart, models.CASCADE, primary_key=True, related_name="collected_overlap")
    context_ids = models.JSONField()


class Baseline(models.Model):
    """A term's most frequent meaning, which the active model predicts for `share` of `n` natural-sample contexts.

    `meaning` is None if the most frequent answer is "other".
    """

    term = models.OneToOneField(Term, models.CASCADE, primary_key=True, related_name="baseline")
    meaning = models.ForeignKey(Meaning, models.CASCADE, null=True, related_name="+")
    share = models.FloatField()
    n = models.PositiveIntegerField()


class Snapshot(models.Model):
    """The active models' accuracy against editorial labels on a test set, at the end of one day."""

    test_set = models.ForeignKey(TestSet, models.CASCADE, related_name="snapshots")
    day = models.DateField()
    provider = models.TextField(help_text="The providers of the active models, separated by commas.")
    n = models.PositiveIntegerField()
    correct = models.FloatField()

    class Meta:
        ordering = ["day"]
        constraints = [models.UniqueConstraint(fields=["test_set", "day"], name="snapshot_once")]


def validate_report_note(note: str) -> None:
    """Raise `ValidationError` if `note` would not fit on a report's first page. A line break is one character."""
    lines = note.splitlines()
    if len(lines) > MAX_NOTE_LINES or len("\n".join(lines)) > MAX_NOTE_LENGTH:
        raise ValidationError(
            f"Shorten the note to {MAX_NOTE_LENGTH:,} characters and {MAX_NOTE_LINES} lines, "
            "so that it fits on the first page."
        )


class Report(models.Model):
    """A saved report. `body` is rendered HTML, so later changes to the data cannot affect it."""

    name = models.CharField(max_length=MAX_REPORT_NAME_LENGTH)
    note = models.TextField(
        blank=True, default="", validators=[validate_report_note], help_text="The author's, for the first page."
    )
    body = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    @property
    def is_legacy(self) -> bool:
        """Whether `body` is a fragment that needs the dashboards' styles and scripts, and not a whole document."""
        return not self.body.startswith("<!doctype html>")
