"""Loading contexts with their judgments, as the admins' pages show them."""

import json
from typing import NamedTuple

from clearsense.web.highlighting import DISPLAY_RADIUS_CHARS
from labeling.corpus.models import Context
from labeling.judging.models import Judgment
from labeling.judging.services.judgments import format_label, get_ruling_values
from labeling.workflows.review_queue import prefetch_review_data
from providers.text.mentions import MarkedContext, extract_window


class JudgmentRow(NamedTuple):
    """One line of a `ContextCard`: a judgment, its answer as text, and the names of the meanings that were offered."""

    judgment: Judgment
    answer: str
    offered_names: list[str]


class ContextCard(NamedTuple):
    """A context with its label as text and all its judgments, for `judging/context_card.html`."""

    context: Context
    excerpt: MarkedContext
    label: str
    judgment_rows: list[JudgmentRow]
    loaded_values: str
    """The JSON for that field of `RulingForm`."""


def load_context_cards(context_ids: list[int]) -> dict[int, ContextCard]:
    """Return the card of each context in `context_ids`, by id."""
    contexts = prefetch_review_data(Context.objects.filter(pk__in=context_ids))
    return {context.pk: _build_context_card(context) for context in contexts}


def _build_context_card(context: Context) -> ContextCard:
    """Return the card of `context`, whose related rows `prefetch_review_data` has loaded."""
    meanings = list(context.term.meanings.all())
    meaning_names = {meaning.pk: meaning.name for meaning in meanings}
    judgment_rows = []
    for judgment in context.judgments.all():
        answer = judgment.meaning_name or format_label(judgment, meanings)
        offered_names = [meaning_names[meaning_id] for meaning_id in judgment.offered]
        judgment_rows.append(JudgmentRow(judgment, answer, offered_names))
    return ContextCard(
        context=context,
        excerpt=extract_window(context.marked_text, DISPLAY_RADIUS_CHARS),
        label=format_label(context, meanings),
        judgment_rows=judgment_rows,
        loaded_values=json.dumps(get_ruling_values(context)),
    )
