"""Prediction requests and their answers, in the form that the API, `clearsense predict` and exported models share."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import msgspec
from msgspec import Meta

from providers.base import UNFAMILIAR_NOVELTY_THRESHOLD, ProviderError
from providers.documents import DocumentModel, MentionsByText
from providers.labels import OTHER_MEANING_ID
from providers.model import Model
from providers.registry import format_unknown_provider_message, list_provider_names
from providers.text.lexicon import Mention
from providers.text.mentions import MarkedContext, MentionFinder
from providers.text.tokenization import normalize_name

M_WAY = "m-way"
"""The mode that chooses among all of a term's meanings."""
BINARY = "binary"
"""The mode that chooses between the target meaning and everything else."""

MAX_TEXT_LENGTH = 1_000_000
SCORE_DECIMAL_DIGITS = 6

Answer = dict[str, Any]
"""The JSON object that answers one request: a prediction, or `{"error": {"code": ..., "message": ...}}`."""

_ProviderName = Annotated[str, Meta(max_length=100)]


class PredictionRequest(msgspec.Struct):
    """A request for the meaning of one mention. The field names are the API's keys."""

    term: Annotated[
        str,
        Meta(min_length=1, max_length=1000, description="The term or one of its other spellings, in any letter case."),
    ]
    context: Annotated[str, Meta(max_length=MAX_TEXT_LENGTH)]
    start: Annotated[int | None, Meta(description="Default: the first mention.")] = None
    end: int | None = None
    provider: Annotated[_ProviderName | None, Meta(description="Default: the term's active model.")] = None
    mode: Literal["m-way", "binary"] | None = None
    explain: Annotated[bool | None, Meta(description="Also name the deciding words.")] = None


class RefusalError(ProviderError):
    """A request cannot be answered. `code` is the error code that the API returns."""

    def __init__(self, message: str, code: str = "invalid") -> None:
        super().__init__(message)
        self.code = code


def build_error_answer(code: str, message: str) -> Answer:
    """Return the answer that reports the error `code` and `message` in place of a prediction."""
    return {"error": {"code": code, "message": message}}


def map_spellings_to_keys(terms: Iterable[tuple[str, Sequence[str]]]) -> dict[str, str]:
    """Return a mapping from each normalized name and spelling to the key of its term.

    `terms` holds each term's key (its normalized name) and its other spellings. A term's own name takes precedence
    over another term's spelling.
    """
    spellings_by_key = dict(terms)
    keys_by_spelling = {}
    for key, spellings in spellings_by_key.items():
        for spelling in spellings:
            keys_by_spelling[normalize_name(spelling)] = key
    return keys_by_spelling | {key: key for key in spellings_by_key}


class VersionKey(NamedTuple):
    """Identifies a saved model: the id of its version, and the SHA-256 digest of its bytes."""

    version_id: int
    digest: str


@dataclass(frozen=True, eq=False)
class TermEntry:
    """What prediction needs to know about one term."""

    error_class: ClassVar[Any] = RefusalError
    """The exception that `get_version_key` raises. It takes a message and a code."""

    name: str
    finder: MentionFinder
    meaning_names: dict[int, str]
    """By meaning id."""
    replacements: dict[int, int]
    """For the id of each merged or retired meaning, the id that is answered in its place."""
    has_target: bool
    target_id: int | None
    """None if the term has no target, and in exported models of format 1."""
    versions: dict[tuple[str, str], VersionKey]
    """The served models, by provider name and the request's mode. An M-way model may answer in binary mode too."""
    active_versions: dict[str, VersionKey]
    """The models that answer requests which name no provider, by mode."""
    min_confidence: float
    """The confidence below which those requests get an abstention."""

    def get_version_key(self, provider_name: str | None, mode: str) -> VersionKey:
        """Return the key of the model that `provider_name` has in `mode`, or raise `error_class`.

        If `provider_name` is None, return the active model.
        """
        if provider_name is None:
            version_key = self.active_versions.get(mode)
        else:
            version_key = self.versions.get((provider_name, mode))
        if version_key is not None:
            return version_key
        if provider_name is not None and provider_name not in list_provider_names():
            raise self.error_class(format_unknown_provider_message(provider_name), "unknown_provider")
        if mode == BINARY and not self.has_target:
            raise self.error_class(f"“{self.name}” has no target meaning, which binary mode needs.", "no_target")
        if provider_name is None:
            message = f"“{self.name}” has not been trained in {mode} mode. Train it first."
        else:
            message = (
                f"“{self.name}” has not been trained with {provider_name} in {mode} mode, "
                "or that provider is not enabled. Enable it and train."
            )
        raise self.error_class(message, "not_trained")

    def adapt_model(self, model: Model, mode: str) -> Model:
        """Return `model` as it answers in `mode` with the term's current meanings, or raise `RefusalError`."""
        if mode == M_WAY or self.target_id is None:
            return model.replace_meanings(self.replacements) if self.replacements else model
        binary_model = model.replace_meanings(self.replacements, self.target_id)
        if self.target_id not in binary_model.meaning_ids:
            raise RefusalError(f"The model of “{self.name}” is older than its target meaning.", "not_trained")
        return binary_model


class _RequestGroup(NamedTuple):
    """The term, model and options shared by requests that one call of `Model.predict` can answer."""

    entry: TermEntry
    version_key: VersionKey
    mode: str
    explain: bool
    min_confidence: float


_ContextsByIndex = dict[int, MarkedContext]
"""The contexts of one group's requests, by the request's index in the batch."""


def _generate_answers(
    group: _RequestGroup, model: Model, contexts: list[MarkedContext], known_mentions: MentionsByText | None
) -> Iterator[Answer]:
    """Yield the answer of `model` for each of `contexts`, with the options of `group`.

    The loop runs for every request of a batch, so the arrays are converted to lists first and it calls no helpers.
    """
    entry, version_key, mode, explain, min_confidence = group
    document_model = DocumentModel(entry.adapt_model(model, mode), entry.finder)
    meaning_ids = document_model.meaning_ids
    meaning_names = [entry.meaning_names[meaning_id] for meaning_id in meaning_ids]
    uses_fallback = bool(model.fallback_provider_name)
    provider_name = model.fallback_provider_name or model.provider_name

    scores = document_model.predict(contexts, known_mentions)
    best_columns = scores.probabilities.argmax(axis=1).tolist()
    probability_rows = scores.probabilities.round(SCORE_DECIMAL_DIGITS).tolist()
    evidence = scores.evidence.tolist()
    if scores.novelty is None:
        novelties = [None] * len(contexts)
    else:
        novelties = scores.novelty.round(SCORE_DECIMAL_DIGITS).tolist()
    abstentions = [False] * len(contexts) if scores.abstained is None else scores.abstained.tolist()
    rule_uses = [False] * len(contexts) if scores.decided_by_rule is None else scores.decided_by_rule.tolist()

    rows = zip(contexts, best_columns, probability_rows, evidence, novelties, abstentions, rule_uses, strict=True)
    for context, best_column, probabilities, has_evidence, novelty, provider_abstained, used_rule in rows:
        _, start, end = context
        has_mention = end > start
        meaning_id = meaning_ids[best_column]
        confidence = probabilities[best_column]
        abstained = provider_abstained or confidence < min_confidence

        flags = [] if has_mention else ["term_absent"]
        if not has_evidence:
            flags.append("no_evidence")
        if has_mention and novelty and novelty > UNFAMILIAR_NOVELTY_THRESHOLD:
            flags.append("unfamiliar")
        if used_rule:
            flags.append("decided_by_rule")
        if uses_fallback:
            flags.append("fallback")

        answer = {
            "term": entry.name,
            "meaning": meaning_names[best_column],
            "meaning_id": None if meaning_id == OTHER_MEANING_ID else meaning_id,
            "confidence": confidence,
            "scores": dict(zip(meaning_names, probabilities, strict=True)),
            "start": start if has_mention else None,
            "end": end if has_mention else None,
            "provider": provider_name,
            "model_version": version_key.version_id,
            "flags": flags,
            "novelty": novelty,
        }
        if mode == BINARY:
            answer["is_target"] = None if abstained else meaning_id != OTHER_MEANING_ID
        if abstained:
            answer |= {"meaning": None, "meaning_id": None, "flags": [*flags, "abstained"]}
        if explain:
            attributions = document_model.explain(context, meaning_id)
            answer["explanation"] = [attribution.to_dict() for attribution in attributions]
        yield answer


class Answerer(ABC):
    """Answers prediction requests. A subclass supplies the terms and their models, from a database or a file."""

    error_class: ClassVar[Any] = RefusalError
    """The exception that this class and its term entries raise. It takes a message and a code."""

    @abstractmethod
    def get_term_entry(self, name: str) -> TermEntry:
        """Return the term that has `name` as its name or as another spelling, or raise `error_class`."""

    @abstractmethod
    def load_model(self, version_key: VersionKey) -> Model:
        """Return the model that `version_key` identifies, or raise `ProviderError`."""

    def predict_batch(self, items: Sequence[object]) -> list[Answer]:
        """Return a prediction or an error for each of `items`, in order.

        An item is a mapping with the fields of `PredictionRequest`, or an instance of `error_class` that a file reader
        put in the place of a row that it could not parse.
        """
        return self._predict_items(items, {})

    def predict_mentions(self, text: str, mentions: Sequence[Mention], **options: Any) -> list[Answer]:
        """Return a prediction or an error for each of `mentions`, which are all that their terms have in `text`.

        `options` are the fields `provider`, `mode` and `explain` of `PredictionRequest`. The text is not searched
        again, so the time does not grow with the number of terms.
        """
        known_mentions_by_term: dict[str, dict[str, list[MarkedContext]]] = {}
        for term, start, end in mentions:
            known_mentions = known_mentions_by_term.setdefault(term, {text: []})
            known_mentions[text].append(MarkedContext(text, start, end))
        items = [mention.to_dict() | options | {"context": text} for mention in mentions]
        return self._predict_items(items, known_mentions_by_term)

    def _predict_items(
        self, items: Sequence[object], known_mentions_by_term: Mapping[str, MentionsByText]
    ) -> list[Answer]:
        """Do what `predict_batch` does. `known_mentions_by_term` is keyed by the terms' names."""
        contexts_by_group, errors_by_index = self._group_requests(items)
        answers: list[Answer] = [{}] * len(items)
        for index, error_answer in errors_by_index.items():
            answers[index] = error_answer
        for group, contexts_by_index in contexts_by_group.items():
            known_mentions = known_mentions_by_term.get(group.entry.name)
            group_answers = self._predict_group(group, list(contexts_by_index.values()), known_mentions)
            for index, answer in zip(contexts_by_index, group_answers, strict=True):
                answers[index] = answer
        return answers

    def raise_for_error(self, answer: Answer) -> Answer:
        """Raise `error_class` if `answer` is an error. Otherwise return it."""
        if "error" in answer:
            raise self.error_class(answer["error"]["message"], answer["error"]["code"])
        return answer

    def _group_requests(
        self, items: Sequence[object]
    ) -> tuple[dict[_RequestGroup, _ContextsByIndex], dict[int, Answer]]:
        """Validate `items`. Return the contexts of the valid ones by group, and the others' error answers by index."""
        error_class = self.error_class
        contexts_by_group: dict[_RequestGroup, _ContextsByIndex] = defaultdict(dict)
        errors_by_index: dict[int, Answer] = {}
        # Most requests of a batch repeat the term and options of an earlier one, so each combination is resolved once.
        group_cache: dict[tuple[Any, ...], tuple[MentionFinder, _ContextsByIndex]] = {}
        for index, item in enumerate(items):
            try:
                if isinstance(item, error_class):
                    raise item
                request = msgspec.convert(item, PredictionRequest)
                cache_key = (request.term, request.provider, request.mode, request.explain)
                if cache_key not in group_cache:
                    group = self._resolve_group(request)
                    group_cache[cache_key] = (group.entry.finder, contexts_by_group[group])
                finder, contexts_by_index = group_cache[cache_key]
                contexts_by_index[index] = finder.locate_mention(request.context, request.start, request.end)
            except error_class as error:
                errors_by_index[index] = build_error_answer(error.code, str(error))
            except (msgspec.ValidationError, ValueError) as error:
                errors_by_index[index] = build_error_answer("invalid", str(error))
        return contexts_by_group, errors_by_index

    def _resolve_group(self, request: PredictionRequest) -> _RequestGroup:
        """Look up the term, the model and the abstention threshold that apply to `request`."""
        entry = self.get_term_entry(request.term)
        mode = request.mode or M_WAY
        min_confidence = 0 if request.provider else entry.min_confidence
        version_key = entry.get_version_key(request.provider, mode)
        return _RequestGroup(entry, version_key, mode, bool(request.explain), min_confidence)

    def _predict_group(
        self, group: _RequestGroup, contexts: list[MarkedContext], known_mentions: MentionsByText | None
    ) -> list[Answer]:
        """Return an answer for each of `contexts`. If the model of `group` is unavailable, every answer is an error."""
        try:
            model = self.load_model(group.version_key)
            return list(_generate_answers(group, model, contexts, known_mentions))
        except RefusalError as error:
            return [build_error_answer(error.code, str(error))] * len(contexts)
        except ProviderError as error:
            return [build_error_answer("model_unavailable", str(error))] * len(contexts)
