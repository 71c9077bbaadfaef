"""Studies, judgments, the state of each editor's queue, rounds of questions, and feedback from clients."""

from collections.abc import Collection
from functools import cached_property

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Case, Q, When
from django.db.models.functions import Abs, Mod
from django.db.models.lookups import LessThan
from django.utils import timezone

from labeling.accounts.models import User
from labeling.batches.models import StagedModel
from labeling.corpus.models import Context, Split, TestSet, Verdict
from labeling.inventory.models import OTHER_NAME, Meaning, Term
from labeling.jobs.models import Job
from labeling.judging.compiled_queries import compile_query
from labeling.serving.models import ModelVersion

MAX_NOTE_LENGTH = 500
DEFAULT_BUDGET = 200
MAX_BUDGET = 10_000


class Study(models.Model):
    """The settings for judging a set of terms: which editors take part, and how many judge each context."""

    class Work(models.TextChoices):
        """The purpose of a study, which determines the splits that its editors judge."""

        VERDICT = "verdict", "Get a verdict for each term"
        MEASURE = "measure", "Judge all test contexts"
        IMPROVE = "improve", "Improve the models"
        BOTH = "both", "Judge all test contexts and improve the models"

    name = models.CharField(max_length=200, unique=True)
    work = models.CharField(max_length=10, choices=Work, default=Work.MEASURE)
    budget = models.PositiveIntegerField(
        default=DEFAULT_BUDGET,
        validators=[MinValueValidator(1), MaxValueValidator(MAX_BUDGET)],
        help_text="For a verdict: a term stops when this many contexts of its test set are judged.",
    )
    stops_early = models.BooleanField(
        default=False,
        help_text="For a verdict: also stop a term that the rest of its budget is unlikely to decide.",
    )
    test_sets = models.ManyToManyField(TestSet, blank=True, related_name="studies", help_text="None means any set.")
    include_seed_sets = models.BooleanField(
        default=True,
        help_text="Whether a set found by seed phrases is judged although its term has another. "
        "It does not apply to a verdict, or to sets that the study names.",
    )
    guidelines = models.TextField(blank=True, max_length=20_000)
    editors = models.ManyToManyField(User, blank=True, related_name="studies", help_text="None means every editor.")
    overlap = models.PositiveSmallIntegerField(
        default=1, validators=[MinValueValidator(1), MaxValueValidator(20)], help_text="Editors for each context."
    )
    overlap_percent = models.PositiveSmallIntegerField(
        default=100, validators=[MaxValueValidator(100)], help_text="The share of contexts that get the overlap."
    )
    gold_percent = models.PositiveSmallIntegerField(
        default=0, validators=[MaxValueValidator(50)], help_text="The share of contexts whose answer is known."
    )

    class Meta:
        ordering = ["id"]
        verbose_name_plural = "studies"

    def __str__(self) -> str:
        return self.name

    @classmethod
    def get_for_term(cls, term_id: int) -> Study:
        """Return the study of the term `term_id`.

        A term in no study gets an unsaved default: every editor takes part, in both splits, with no overlap.
        """
        studies = _fetch_term_studies(term_id)
        return studies[0] if studies else cls(work=cls.Work.BOTH)

    @classmethod
    def get_by_term(cls, term_ids: Collection[int]) -> dict[int, Study]:
        """Return the result of `get_for_term` for each of `term_ids`, by term id, in one query."""
        assignments = Assignment.objects.filter(term__in=term_ids).select_related("study")
        default_studies = dict.fromkeys(term_ids, cls(work=cls.Work.BOTH))
        return default_studies | {assignment.term_id: assignment.study for assignment in assignments}

    @property
    def terms(self) -> models.QuerySet[Term]:
        return Term.objects.filter(assignment__study=self)

    @property
    def splits(self) -> list[str]:
        """The splits whose contexts the editors judge."""
        if self.work in (self.Work.VERDICT, self.Work.MEASURE):
            return [Split.TEST]
        if self.work == self.Work.IMPROVE:
            return [Split.TRAIN]
        return [Split.TEST, Split.TRAIN]

    @property
    def gold_per_regular_context(self) -> float:
        """The ratio at which gold contexts make up `gold_percent` of all that an editor gets."""
        return self.gold_percent / (100 - self.gold_percent)

    def get_required_judgment_count(self, context: Context) -> int:
        """Return the number of editors who must judge `context`.

        The last two digits of the context's random sort key select the `overlap_percent` of contexts that need
        `overlap` judgments. The other contexts need one.
        """
        has_overlap = abs(context.queue_sort_key) % 100 < self.overlap_percent
        return self.overlap if has_overlap else 1

    @property
    def required_judgment_count_expression(self) -> Case:
        """The equivalent of `get_required_judgment_count` for a query on `Context`."""
        has_overlap: LessThan = LessThan(Mod(Abs("queue_sort_key"), 100), self.overlap_percent)
        return Case(When(has_overlap, then=self.overlap), default=1)


@compile_query
def _fetch_term_studies(term_id: int) -> models.QuerySet[Study]:
    return Study.objects.filter(assignments__term=term_id)


class Assignment(models.Model):
    """The membership of a term in a study. A term is in at most one study.

    The fields after `study` apply only if its goal is a verdict. The queue cannot compute verdicts, so
    `labeling.workflows.verdict_studies` stores here what it needs to know.
    """

    class StopReason(models.TextChoices):
        """Why the study offers no new contexts of the term."""

        DECIDED = "decided"
        BUDGET_USED = "budget used"
        UNTRAINED = "untrained"

    term = models.OneToOneField(Term, models.CASCADE, primary_key=True, related_name="assignment")
    study = models.ForeignKey(Study, models.CASCADE, related_name="assignments")
    test_set = models.ForeignKey(
        TestSet, models.SET_NULL, null=True, blank=True, related_name="+", help_text="The set that decides the verdict."
    )
    stop_reason = models.CharField(max_length=12, choices=StopReason, blank=True)
    forecast_count = models.PositiveIntegerField(
        default=0, help_text="Unjudged contexts that will probably be offered."
    )
    part_revision = models.IntegerField(default=-1, help_text="The TestPart.revision that the fields above reflect.")
    requested_size = models.PositiveIntegerField(
        default=0, help_text="The number of contexts that the last automatic extension of the test set aimed at."
    )
    newest_document_id = models.BigIntegerField(default=0, help_text="Of the local documents at that extension.")


class Judgment(StagedModel):
    """One editor's answer on one context.

    A changed answer is a new row. The previous row is kept as history, with `current` set to False.
    """

    class Kind(models.TextChoices):
        """How a judgment affects the label of its context."""

        VOTE = "vote"
        SURPLUS = "surplus", "Surplus: it came when the context had all its judgments"
        GOLD = "gold", "An answer on a gold context"
        RULING = "ruling", "An admin's ruling"
        UNDO = "undo"

    context = models.ForeignKey(Context, models.CASCADE, related_name="judgments")
    editor = models.ForeignKey(User, models.PROTECT, related_name="judgments")
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.VOTE, help_text="Only votes settle a label.")
    verdict = models.CharField(max_length=12, choices=Verdict, blank=True)
    meanings = models.JSONField(default=list, blank=True, help_text="Ids of the chosen meanings, after any merges.")
    meaning_name = models.TextField(blank=True, help_text="The chosen meaning's name at the time.")
    offered = models.JSONField(default=list, blank=True, help_text="Ids of the meanings that could be chosen.")
    note = models.CharField(max_length=MAX_NOTE_LENGTH, blank=True)
    by_program = models.BooleanField(default=False, help_text="It came with a token, not from the page.")
    seconds = models.FloatField(null=True, blank=True, help_text="How long the editor looked at the context.")
    key = models.CharField(max_length=200, help_text="Chosen by the sender, so that sending twice saves once.")
    current = models.BooleanField(default=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["editor", "key"], name="judgment_sent_once"),
            models.UniqueConstraint(fields=["context", "editor"], condition=Q(current=True), name="one_current_answer"),
        ]

    @property
    def choice(self) -> int | str:
        """The answer as the API represents it: a meaning id, a verdict such as "other", or "undo"."""
        if self.meanings:
            return self.meanings[0]
        return self.verdict or self.kind

    @cached_property
    def current_meanings(self) -> list[Meaning]:
        """The meanings that can be chosen for the context now. `save_judgment` sets it, which saves the query."""
        return list(Meaning.objects.filter(term__contexts=self.context_id, retired=False))


class Lease(models.Model):
    """A reservation of a context for an editor until `expires_at`.

    If `skipped` is set, the row reserves nothing; it hides the context from that editor instead.
    """

    context = models.ForeignKey(Context, models.CASCADE, related_name="leases", db_index=False)
    editor = models.ForeignKey(User, models.CASCADE, related_name="leases")
    skipped = models.BooleanField(default=False)
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["context", "editor"], name="lease_once")]


class Flag(models.Model):
    """An editor's question about a context, which they have not answered. It is open until an admin resolves it."""

    context = models.ForeignKey(Context, models.CASCADE, related_name="flags")
    editor = models.ForeignKey(User, models.CASCADE, related_name="flags")
    question = models.CharField(max_length=MAX_NOTE_LENGTH)
    reply = models.CharField(max_length=MAX_NOTE_LENGTH, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    resolved_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["context", "editor"], condition=Q(resolved_at=None), name="one_open_flag")
        ]


class QueueCursor(models.Model):
    """An editor's position in the queue of one term, so that leasing does not rescan the contexts already judged."""

    editor = models.ForeignKey(User, models.CASCADE, related_name="queue_cursors", db_index=False)
    term = models.ForeignKey(Term, models.CASCADE, related_name="queue_cursors")
    last_sort_key = models.IntegerField(default=-1, help_text="The queue_sort_key of the last leased test context.")
    lease_count = models.PositiveIntegerField(
        default=0, help_text="How many times the editor has leased from this term."
    )
    visited_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["editor", "term"], name="queue_cursor_once")]


class QuestionRound(models.Model):
    """Up to ten questions that admins answer about a term, outside any study, and the training that follows them."""

    class State(models.TextChoices):
        """The life cycle of a round. `FAILED` includes a cancelled training job."""

        ASKING = "asking"
        TRAINING = "training"
        DONE = "done"
        FAILED = "failed"

    term = models.ForeignKey(Term, models.CASCADE, related_name="question_rounds")
    version = models.ForeignKey(
        ModelVersion, models.SET_NULL, null=True, related_name="+", help_text="The model that chose the questions."
    )
    job = models.ForeignKey(Job, models.SET_NULL, null=True, blank=True, related_name="+")
    result = models.JSONField(null=True, blank=True, help_text="What the training changed.")
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True, blank=True, help_text="When the last question was answered.")

    class Meta:
        ordering = ["-id"]

    @property
    def state(self) -> State:
        if self.finished_at is None:
            return self.State.ASKING
        job = self.get_training_job()
        if job and job.is_active:
            return self.State.TRAINING
        return self.State.FAILED if job and job.can_retry else self.State.DONE

    @property
    def question_count(self) -> int:
        return self.questions.count()

    @property
    def answered_count(self) -> int:
        return self.questions.exclude(context__verdict="").count()

    def get_open_questions(self) -> models.QuerySet[Question]:
        """Return the questions that are neither answered nor skipped, in order."""
        return self.questions.filter(skipped=False, context__verdict="")

    def get_training_job(self) -> Job | None:
        """Return `job` or, if it failed or was cancelled and has been retried from any page, the newest retry."""
        if self.job and self.job.can_retry:
            return self.term.jobs.filter(kind=self.job.kind, arguments=self.job.arguments).first()
        return self.job


class Question(models.Model):
    """A training context in a round of questions. Its answer is an ordinary judgment."""

    round = models.ForeignKey(QuestionRound, models.CASCADE, related_name="questions")
    context = models.ForeignKey(Context, models.CASCADE, related_name="questions")
    predicted_meaning_id = models.BigIntegerField(help_text="The answer of the round's model version. 0 is “other”.")
    skipped = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]


class Feedback(models.Model):
    """A record that a client sent a context for judging, with its optional correction.

    Only admins and the sender see the correction. It never becomes a label or a training example.
    """

    context = models.ForeignKey(Context, models.CASCADE, related_name="feedback", db_index=False)
    sender = models.ForeignKey(User, models.CASCADE, related_name="feedback")
    meaning = models.ForeignKey(Meaning, models.CASCADE, null=True, blank=True, related_name="+")
    is_other = models.BooleanField(default=False, help_text="The sender says that it has none of the meanings.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]
        verbose_name_plural = "feedback"
        constraints = [models.UniqueConstraint(fields=["context", "sender"], name="feedback_once")]

    @property
    def suggestion(self) -> str | None:
        """The current name of the meaning that the sender suggested, "other", or None if there is no correction."""
        if self.meaning:
            return (self.meaning.merged_into or self.meaning).name
        return OTHER_NAME if self.is_other else None
