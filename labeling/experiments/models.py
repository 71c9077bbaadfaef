"""Experiments, and their measurements for each term."""

from django.db import models

from labeling.corpus.models import TestSet
from labeling.inventory.models import Term
from labeling.jobs.models import Job

EXPERIMENT_JOB_KIND = "experiment"


class ExperimentKind(models.TextChoices):
    """What an experiment varies. Each label is the question that it answers.

    `PROVIDERS` publishes its models, so its figures follow later judgments. The other kinds discard theirs.
    """

    PROVIDERS = "providers", "How good are the papers’ providers?"
    SIZE = "size", "Would more examples help?"
    TOPICS = "topics", "How many topics should LDA have?"
    SIMILARITY = "similarity", "Cosine or Kullback-Leibler?"
    NOISE = "noise", "Does the noise filter help?"


class Experiment(models.Model):
    """The latest experiment of one kind on one test set, for the terms of one category and language (blank for all)."""

    kind = models.CharField(max_length=20, choices=ExperimentKind)
    test_set = models.ForeignKey(TestSet, models.CASCADE, related_name="experiments")
    category = models.TextField(blank=True)
    language = models.TextField(blank=True)
    provider = models.CharField(max_length=60, help_text="Tried beside naive-bayes and lda, where the kind allows.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["test_set", "kind", "category", "language"], name="experiment_once")
        ]

    def get_jobs(self) -> models.QuerySet[Job]:
        """Return the jobs that run this experiment's trials."""
        return Job.objects.filter(kind=EXPERIMENT_JOB_KIND, arguments__experiment_id=self.pk)


class Trial(models.Model):
    """The measurements of an experiment on one term. `trials.measure_variants` describes the format of `points`."""

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="trials")
    term = models.ForeignKey(Term, models.CASCADE, related_name="+")
    points = models.JSONField(null=True, help_text="What was measured. Null until its job has finished.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["experiment", "term"], name="trial_once")]
