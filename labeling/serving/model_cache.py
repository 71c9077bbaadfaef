"""Load served models and their terms, and cache both in memory so that a warm prediction makes no query."""

import hashlib
import logging
import threading
from contextlib import suppress
from dataclasses import dataclass

from cachetools import LRUCache, cached
from django.conf import settings
from django.db.models import Max, prefetch_related_objects

from labeling.accounts.cache import cache_until_invalidated
from labeling.core.exceptions import UserError
from labeling.inventory.models import OTHER_NAME, Term, build_unknown_term_error, map_replaced_meanings
from labeling.serving.active import get_active_versions
from labeling.serving.models import Mode, ModelFile, ModelVersion
from providers.answering import TermEntry, map_spellings_to_keys
from providers.base import ProviderError
from providers.documents import DocumentModel
from providers.labels import OTHER_MEANING_ID
from providers.model import Model, UnreadableModelError
from providers.text.tokenization import normalize_name

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class DatabaseTermEntry(TermEntry):
    """What prediction needs to know about a term in the database. It raises `UserError`, which views can report."""

    error_class = UserError

    is_withheld: bool = False


def get_term_entry(name: str) -> DatabaseTermEntry:
    """Return the cached entry of the term whose name or other spelling is `name`, or raise `UserError`."""
    try:
        term_key = _get_term_keys_by_spelling()[normalize_name(name)]
        return _load_term_entry(term_key)
    except KeyError, Term.DoesNotExist:
        raise build_unknown_term_error(name) from None


@cache_until_invalidated
def _get_term_keys_by_spelling() -> dict[str, str]:
    return map_spellings_to_keys(Term.objects.values_list("key", "spellings"))


@cache_until_invalidated
def _load_term_entry(term_key: str) -> DatabaseTermEntry:
    return build_term_entry(Term.objects.get(key=term_key))


def build_term_entry(term: Term) -> DatabaseTermEntry:
    """Read the served versions, the active model and the meanings of `term`."""
    served_versions = ModelVersion.objects.filter_served().filter(term=term).index_by_request()
    active_versions = get_active_versions(term)
    thresholds = (version.term.active_model.min_confidence for version in active_versions.values())
    # The meanings are read after the versions, so that they include every meaning that a version knows.
    prefetch_related_objects([term], "meanings")
    current_names = {meaning.pk: meaning.name for meaning in term.get_current_meanings()}
    return DatabaseTermEntry(
        name=term.name,
        finder=term.mention_finder,
        meaning_names={OTHER_MEANING_ID: OTHER_NAME} | current_names,
        replacements=map_replaced_meanings(term.meanings.all()),
        has_target=term.target_id is not None,
        target_id=term.target_id,
        versions={request: version.key for request, version in served_versions.items()},
        active_versions={mode: version.key for mode, version in active_versions.items()},
        min_confidence=next(thresholds, 0),
        is_withheld=term.is_withheld,
    )


def build_document_model(term: Term, model: Model) -> DocumentModel:
    """Return `model` as it answers for `term`: with the term's rules, and its merged and retired meanings replaced."""
    replacements = map_replaced_meanings(term.meanings.all())
    return DocumentModel(model.replace_meanings(replacements), term.mention_finder)


def read_model_file(version_id: int, digest: str) -> bytes:
    """Return the serialized model of `version_id`.

    If it is missing or its SHA-256 is not `digest`, mark the version as damaged and raise `UnreadableModelError`.
    """
    content = ModelFile.objects.filter(pk=version_id).values_list("content", flat=True).first()
    if content is None or hashlib.sha256(content).hexdigest() != digest:
        # Match on the content too, because training may have repaired the file since it was read.
        still_damaged_version = ModelVersion.objects.filter(pk=version_id, digest=digest, file__content=content)
        updated_count = still_damaged_version.filter(damaged=False).update(damaged=True)
        if updated_count:
            logger.error("Model version %s is damaged.", version_id)
        raise UnreadableModelError(
            f"Model version {version_id} is damaged. If it is served and not held, a worker trains it again."
        )
    return bytes(content)


@cached(
    LRUCache(settings.MODEL_CACHE_BYTES, getsizeof=lambda model: model.provider.size_in_bytes),
    lock=threading.Lock(),
)
def load_model(version_id: int, digest: str) -> Model:
    """Return the model of `version_id`, through an LRU cache that holds `MODEL_CACHE_BYTES`."""
    return Model.from_bytes(read_model_file(version_id, digest))


def load_active_model(term_name: str) -> Model | None:
    """Return the M-way model that answers requests for `term_name` with no provider, or None if there is none.

    `term_name` is the term's own name. Resolving another spelling would read all terms again after every training.
    """
    try:
        version_key = _load_term_entry(normalize_name(term_name)).get_version_key(None, Mode.M_WAY)
    except UserError, Term.DoesNotExist:
        return None
    return load_model(version_key.version_id, version_key.digest)


@cache_until_invalidated
def preload_encoders() -> None:
    """Load one served model for each encoder in use, which downloads the encoder if this machine lacks it.

    The encoder is then there before the first request, and during an outage of the model hub. The cache makes repeated
    calls do nothing until it is invalidated, as it is when a model is published.
    """
    versions_with_encoder = ModelVersion.objects.filter_served().filter(facts__has_key="encoder").order_by()
    newest_ids = versions_with_encoder.values("facts__encoder").annotate(newest_id=Max("id")).values("newest_id")
    for version in ModelVersion.objects.filter(pk__in=newest_ids):
        with suppress(ProviderError):  # a request that needs the model tries again, and reports the error
            load_model(version.pk, version.digest)
