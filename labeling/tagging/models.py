"""Uploaded files that workers tag, and the parts that those files are split into."""

from datetime import datetime, timedelta

from django.db import models
from django.db.models import F, Q, Sum

from labeling.jobs.models import ACTIVE_STATES, WorkItem, WorkState

TAGGING_RETENTION = timedelta(days=7)
"""How long a tagging and its results are kept after it has ended."""


class TaggingQuerySet(models.QuerySet["Tagging"]):
    """Queries on taggings."""

    def with_progress(self) -> TaggingQuerySet:
        """Annotate the `row_count` and `error_count` so far, and the `progress` from 0 to 1. Order by newest first."""
        done_size = Sum("parts__size", filter=Q(parts__state=WorkState.DONE), default=0)
        return self.annotate(
            row_count=Sum("parts__rows", default=0),
            error_count=Sum("parts__errors", default=0),
            progress=1.0 * done_size / F("size"),  # the factor 1.0 prevents integer division
        ).order_by("-id")


class Tagging(models.Model):
    """An uploaded file for which workers predict the meaning of each row. `name` is the file name."""

    name = models.TextField()
    options = models.JSONField(default=dict, help_text="The provider and the mode, if they were chosen.")
    size = models.PositiveBigIntegerField(help_text="The total size of its parts, in bytes.")
    state = models.CharField(max_length=10, choices=WorkState, default=WorkState.QUEUED)
    message = models.TextField(blank=True, help_text="Why it failed.")
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    objects = TaggingQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name

    @property
    def is_active(self) -> bool:
        return self.state in ACTIVE_STATES

    @property
    def expires_at(self) -> datetime | None:
        """When this tagging will be deleted, or None while it is active."""
        if self.finished_at is None:
            return None
        return self.finished_at + TAGGING_RETENTION


class Part(WorkItem):
    """One chunk of a tagging, which one worker claims. It is stored in the database because workers share no disk.

    `number` is its position, from 0. `content` starts as a `Chunk` in JSON, of `size` bytes. The worker replaces it
    with JSON Lines, and sets the counts `rows` and `errors`.
    """

    TASK_NAME = "clearsense.tag_part"

    tagging = models.ForeignKey(Tagging, models.CASCADE, related_name="parts")
    number = models.PositiveIntegerField()
    size = models.PositiveIntegerField()
    rows = models.PositiveIntegerField(default=0)
    errors = models.PositiveIntegerField(default=0)
    content = models.BinaryField(help_text="A chunk of the file, replaced by its predictions when the part is done.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tagging", "number"], name="one_part_per_number")]
