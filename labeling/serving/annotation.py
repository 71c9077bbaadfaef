"""Annotate a text: predict the meaning of every mention of every trained term. The text is never stored."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta

from labeling.accounts.cache import cache_until_invalidated
from labeling.core.exceptions import UserError
from labeling.core.validation import check_text_length, convert_to_struct
from labeling.inventory.models import Term
from labeling.serving.models import ModelVersion
from labeling.serving.predictor import predict_mentions
from providers.answering import MAX_TEXT_LENGTH, Answer
from providers.registry import format_unknown_provider_message, list_provider_names
from providers.text.lexicon import Lexicon, Mention
from providers.text.tokenization import normalize_name

MAX_MENTIONS = 2000
MAX_EXPLANATIONS = 200
"""The maximum number of explained answers in one request. An explanation takes many predictions."""

ShortString = Annotated[str, Meta(max_length=100)]
CategoryList = Annotated[list[ShortString], Meta(max_length=1000)]
OptionalProviderName = Annotated[ShortString | None, Meta(description="Default: each term's active model.")]


class AnnotationRequest(msgspec.Struct):
    """The input of `annotate_text`. The descriptions appear in the OpenAPI document."""

    text: Annotated[
        str,
        Meta(
            description=f"With at most {MAX_MENTIONS:,} mentions, or {MAX_EXPLANATIONS} if explained.",
            extra_json_schema={"maxLength": MAX_TEXT_LENGTH},  # `annotate_text` checks it, for the code "too_large"
        ),
    ]
    categories: Annotated[CategoryList | None, Meta(description="Only terms in these categories.")] = None
    targets_only: Annotated[bool | None, Meta(description="Only mentions that have their term's target meaning.")] = (
        None
    )
    provider: OptionalProviderName = None
    mode: Literal["m-way", "binary"] | None = None
    explain: Annotated[bool | None, Meta(description="Also name the deciding words.")] = None


class TrainedTerms(NamedTuple):
    """The terms that have a served model. `target_ids_by_name` has only those with a target meaning."""

    lexicon: Lexicon
    categories_by_name: dict[str, str]
    target_ids_by_name: dict[str, int]


@cache_until_invalidated
def get_trained_terms() -> TrainedTerms:
    """Return the terms that have a served model and are not held back, with a lexicon that finds their mentions."""
    terms = Term.objects.filter(pk__in=ModelVersion.objects.filter_served().values("term"), is_withheld=False)
    finders_by_name = {}
    categories_by_name = {}
    target_ids_by_name = {}
    for term in terms.prefetch_related("meanings"):
        finders_by_name[term.name] = term.mention_finder
        categories_by_name[term.name] = term.category
        if term.target_id:
            target_ids_by_name[term.name] = term.target_id
    return TrainedTerms(Lexicon(finders_by_name), categories_by_name, target_ids_by_name)


@cache_until_invalidated
def get_served_provider_names() -> list[str]:
    """Return the sorted names of the providers that have a served model for any term."""
    return sorted(ModelVersion.objects.filter_served().order_by().values_list("provider", flat=True).distinct())


def annotate_text(item: object) -> dict[str, list[Answer]]:
    """Predict every mention in the text of `item`, a mapping with the fields of `AnnotationRequest`.

    Returns the answers under "mentions", and under "unresolved" an error for each mention that has no model.
    """
    request = convert_to_struct(item, AnnotationRequest)
    trained_terms = get_trained_terms()
    check_text_length("text", request.text)

    max_mentions = MAX_EXPLANATIONS if request.explain else MAX_MENTIONS
    mentions = list(islice(_find_requested_mentions(request, trained_terms), max_mentions + 1))
    if len(mentions) > max_mentions:
        action = "explained" if request.explain else "resolved"
        raise UserError(
            f"At most {max_mentions:,} mentions can be {action} at once. Send the text in parts.", "too_large"
        )

    validate_provider_name(request.provider)
    results = predict_mentions(
        request.text, mentions, provider=request.provider, mode=request.mode, explain=request.explain
    )
    answers, unresolved = separate_errors(mentions, results)
    if request.targets_only:
        target_ids = trained_terms.target_ids_by_name
        answers = [answer for answer in answers if answer["meaning_id"] == target_ids[answer["term"]]]
    categories = trained_terms.categories_by_name
    return {
        "mentions": [answer | {"category": categories[answer["term"]]} for answer in answers],
        "unresolved": unresolved,
    }


def _find_requested_mentions(request: AnnotationRequest, trained_terms: TrainedTerms) -> Iterator[Mention]:
    """Yield the mentions in `request.text` whose terms pass the filters `categories` and `targets_only`.

    The filters apply after the longest match, so that a part of a filtered-out term is not taken for a mention.
    """
    categories = {normalize_name(category) for category in request.categories or ()}
    for mention in trained_terms.lexicon.find_all(request.text):
        if categories and normalize_name(trained_terms.categories_by_name[mention.term]) not in categories:
            continue
        if request.targets_only and mention.term not in trained_terms.target_ids_by_name:
            continue
        yield mention


def validate_provider_name(provider: str | None) -> None:
    """Raise `UserError` if `provider` is given and is not installed, even when there is no mention to predict."""
    if provider is not None and provider not in list_provider_names():
        raise UserError(format_unknown_provider_message(provider), "unknown_provider")


def separate_errors(mentions: list[Mention], results: list[Answer]) -> tuple[list[Answer], list[Answer]]:
    """Divide `results`, one for each of `mentions`, into answers and errors. Each gets its term and offsets."""
    answers = []
    unresolved = []
    for mention, result in zip(mentions, results, strict=True):
        if "error" in result:
            unresolved.append(result | mention.to_dict())
        else:
            answers.append(result | mention.to_dict())
    return answers, unresolved
