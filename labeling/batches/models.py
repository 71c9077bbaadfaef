"""The marker row of an import in progress, and the base class of the models that an import can stage."""

import time
from typing import ClassVar, Self

from django.db import models
from django.db.models.expressions import RawSQL


class Batch(models.Model):
    """An import in progress. Rows that carry its id are hidden until this row is deleted, which publishes them."""

    # Published rows keep the batch id, so an id must never be reused. An auto-increment id could be reused after a
    # database restore; a timestamp cannot.
    id = models.BigIntegerField(primary_key=True, default=time.time_ns)


class PublishedManager[ModelT: models.Model](models.Manager[ModelT]):
    """A manager that excludes the staged rows of imports in progress."""

    def get_queryset(self) -> models.QuerySet[ModelT]:
        # Raw SQL, because nearly every query uses this manager, and building the subquery with the ORM takes longer
        # than most queries run.
        open_batch_ids = RawSQL(f"SELECT id FROM {Batch._meta.db_table}", [])
        return super().get_queryset().exclude(batch__in=open_batch_ids)


class StagedModel(models.Model):
    """A model whose rows an import can stage, that is, insert as hidden rows and publish later.

    `objects` excludes staged rows, and `all_objects` includes them.
    """

    batch = models.BigIntegerField(default=0, editable=False)

    objects: ClassVar[PublishedManager[Self]] = PublishedManager()
    all_objects: ClassVar[models.Manager[Self]] = models.Manager()

    class Meta:
        abstract = True
