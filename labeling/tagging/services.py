"""The life cycle of a tagging: starting it, processing its parts, reading its results, cancelling and expiring it."""

import logging
from collections.abc import Iterator
from io import BytesIO
from typing import IO

import msgspec
from django.db import transaction
from django.utils import timezone

from labeling.core.exceptions import DATABASE_ERRORS, UserError
from labeling.core.limits import MAX_UPLOAD_BYTES, check_row_count, read_with_limit
from labeling.jobs.models import ACTIVE_STATES, MAX_ATTEMPTS, MAX_ATTEMPTS_MESSAGE, Queue, WorkState
from labeling.tagging.chunks import Chunk, read_chunks, tag_chunk
from labeling.tagging.models import TAGGING_RETENTION, Part, Tagging
from providers.registry import format_unknown_provider_message, list_provider_names

logger = logging.getLogger(__name__)


def start_tagging(file_name: str, stream: IO[bytes], provider: str = "", mode: str = "") -> Tagging:
    """Create a tagging of the examples file `file_name` in `stream`, and queue its parts for the workers.

    `provider` and `mode`, if given, override those of the rows.
    """
    if provider and provider not in list_provider_names():
        raise UserError(format_unknown_provider_message(provider), "unknown_provider")
    part_contents = _encode_chunks(read_with_limit(stream, MAX_UPLOAD_BYTES), file_name)
    if not part_contents:
        raise UserError("There are no rows to tag.")

    options = {}
    if provider:
        options["provider"] = provider
    if mode:
        options["mode"] = mode
    total_size = sum(len(content) for content in part_contents)
    with transaction.atomic():
        tagging = Tagging.objects.create(name=file_name, options=options, size=total_size)
        for number, content in enumerate(part_contents):
            part = tagging.parts.create(number=number, size=len(content), content=content, queue=Queue.TAG)
            part.send_task_message()
    return tagging


def _encode_chunks(file_content: bytes, file_name: str) -> list[bytes]:
    """Split `file_content` into chunks and return each as JSON. Raise `TooLargeError` if it has too many rows."""
    encoded_chunks = []
    row_count = 0
    for chunk in read_chunks(BytesIO(file_content), file_name):
        row_count += len(chunk.parsed_rows) + chunk.json_lines.count(b"\n")
        check_row_count(row_count)
        encoded_chunks.append(msgspec.json.encode(chunk))
    return encoded_chunks


def process_part(part_id: int, worker_name: str = "") -> None:
    """Claim the part `part_id` for `worker_name`, and replace its content with the predictions.

    Do nothing if the part is no longer queued, so that a repeated task message is harmless.
    """
    part = Part.objects.select_related("tagging").claim_item(part_id, worker_name)
    if part is None:
        return
    Tagging.objects.filter(pk=part.tagging_id, state=WorkState.QUEUED).update(state=WorkState.RUNNING)
    try:
        with part.send_heartbeats():
            chunk = msgspec.json.decode(part.content, type=Chunk)
            result = tag_chunk(chunk, part.tagging.options)
    except DATABASE_ERRORS:
        raise  # the heartbeats stop, so the claim expires and `clean_up_taggings` requeues the part
    except Exception:
        logger.exception("Tagging %s failed.", part.tagging_id)
        _abort_tagging(part.tagging_id, WorkState.FAILED, "Something unexpected went wrong. The log has the details.")
        return
    part.get_claimed_queryset().update(
        state=WorkState.DONE, content=result.output, rows=result.row_count, errors=result.error_count
    )
    _mark_completed_taggings()


def stream_predictions(tagging: Tagging) -> Iterator[bytes]:
    """Return the results of `tagging` as JSON Lines in row order, loading one part at a time.

    Raise `UserError` immediately, not on iteration, if it is not done.
    """
    if tagging.state != WorkState.DONE:
        raise UserError(f"This tagging is {tagging.state}. Only one that is done has answers.", "conflict")
    part_contents = Part.objects.filter(tagging=tagging).values_list("content", flat=True)
    return (bytes(part_contents.get(number=number)) for number in range(tagging.parts.count()))


def cancel_tagging(tagging: Tagging) -> None:
    """Cancel `tagging`, and delete its text and its results so far. Raise `UserError` if it has already ended."""
    was_active = _abort_tagging(tagging.pk, WorkState.CANCELLED)
    if not was_active:
        raise UserError("This tagging has ended already.", "conflict")


def clean_up_taggings() -> None:
    """Requeue the parts whose claim has expired, mark completed taggings as done, and delete expired taggings.

    A tagging fails if the claim on one of its parts has expired `MAX_ATTEMPTS` times.
    """
    # Each write is guarded by `exists`, because on SQLite even a write that matches no row takes the write lock.
    abandoned_parts = Part.objects.filter_expired_claims()
    if abandoned_parts.exists():
        exhausted_parts = abandoned_parts.filter(attempts__gte=MAX_ATTEMPTS)
        for tagging_id in set(exhausted_parts.values_list("tagging", flat=True)):
            _abort_tagging(tagging_id, WorkState.FAILED, MAX_ATTEMPTS_MESSAGE)
        abandoned_parts.update(state=WorkState.QUEUED)

    _mark_completed_taggings()

    expired_taggings = Tagging.objects.filter(finished_at__lt=timezone.now() - TAGGING_RETENTION)
    if expired_taggings.exists():
        expired_taggings.delete()


@transaction.atomic
def _abort_tagging(tagging_id: int, final_state: str, message: str = "") -> bool:
    """End the tagging `tagging_id` in `final_state` and delete its parts. Return False if it had already ended."""
    active_tagging = Tagging.objects.filter(pk=tagging_id, state__in=ACTIVE_STATES)
    updated_count = active_tagging.update(state=final_state, message=message, finished_at=timezone.now())
    if not updated_count:
        return False
    Part.objects.filter(tagging=tagging_id).delete()
    return True


def _mark_completed_taggings() -> None:
    """Set the state of each active tagging that has no active part to done."""
    unfinished_tagging_ids = Part.objects.filter(state__in=ACTIVE_STATES).values("tagging")
    completed_taggings = Tagging.objects.filter(state__in=ACTIVE_STATES).exclude(pk__in=unfinished_tagging_ids)
    if completed_taggings.exists():
        completed_taggings.update(state=WorkState.DONE, finished_at=timezone.now())
