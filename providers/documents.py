"""Predicting a mention from its whole document. Serving, exports and evaluation all predict through this module.

In order of precedence, a mention's meaning comes from:

1. an excluded phrase or an alias around it;
2. the document's definition of the abbreviation, as in "mitral stenosis (MS)";
3. the model's scores for its window, combined with those of the document's other mentions.

Steps 2 and 3 apply to models that have a `glossary`. Any other model reads only the window.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from providers.base import Array, Scores
from providers.explanation import WordAttribution
from providers.glossary import Glossary
from providers.labels import OTHER_MEANING_ID
from providers.model import Model, select_meaning_ids
from providers.text.boundaries import is_case_informative
from providers.text.mentions import MarkedContext, MentionFinder, extract_window, select_mentions

DEFINITION_CONFIDENCE = 0.99
CLEAR_CONFIDENCE = 0.97
"""A mention whose own window gives this confidence is not compared with the rest of its document."""
MAX_INFORMING_MENTIONS = 8
SAME_MEANING_PROBABILITY = 0.95
"""The prior probability that a mention has the main meaning of its document ("one sense per discourse")."""
MAX_DEFINITION_SEARCH_MENTIONS = 2000
LONG_FORM_REACH_CHARS = 1000
LONG_FORM_LIKELIHOOD_RATIO = 30.0
"""The factor on the odds of a meaning whose long form occurs near the abbreviation, outside a definition."""
_OPENING_BRACKET = re.compile(r"[(\[（]")
_SENTENCE_BREAK = re.compile(r"[.!?\n。！？](?=\W{0,10}\w)")

type MentionsByText = Mapping[str, Sequence[MarkedContext]]


def _is_written_in_lower_case(context: MarkedContext) -> bool:
    return context.mention.islower() and is_case_informative(*context)


def _combine_with_document(probabilities: Array, other_mentions: Array) -> Array:
    """Update one mention's `probabilities`, of shape (columns,), by those of `other_mentions`: (mentions, columns).

    The document has a main meaning, which each mention shares with `SAME_MEANING_PROBABILITY`. That bounds the update,
    so clear local evidence still wins. Mentions of one document are correlated, so n of them count as the root of n.
    """
    independent_share = (1 - SAME_MEANING_PROBABILITY) / len(probabilities)
    log_likelihoods = np.log(SAME_MEANING_PROBABILITY * other_mentions + independent_share).sum(axis=0)
    main_meaning_weights = np.exp((log_likelihoods - log_likelihoods.max()) / len(other_mentions) ** 0.5)
    prior = SAME_MEANING_PROBABILITY * main_meaning_weights / main_meaning_weights.sum() + independent_share
    posterior = probabilities * prior
    return posterior / posterior.sum()


class DocumentModel:
    """A term's model with the term's `finder`, which gives its rules and a document's other mentions."""

    def __init__(self, model: Model, finder: MentionFinder) -> None:
        self.model = model
        self.finder = finder
        self.meaning_ids = model.meaning_ids
        """The meaning id of each column. Excluded phrases add a column for "other" if the model has none."""
        if finder.excluded_phrases and OTHER_MEANING_ID not in model.meaning_ids:
            self.meaning_ids = [*model.meaning_ids, OTHER_MEANING_ID]

    def predict(self, contexts: Sequence[MarkedContext], known_mentions: MentionsByText | None = None) -> Scores:
        """Score `contexts`, whose texts are whole documents. The columns are in the order of `meaning_ids`.

        `known_mentions` gives all mentions of the term in some of the texts, which saves searching those again.
        """
        scores = self.model.predict(contexts)
        glossary = self.model.glossary
        known_mentions = known_mentions or {}
        decisions = self._apply_rules(contexts) if self.finder.has_rules else {}
        if glossary:
            if glossary.names:
                decisions = self._apply_definitions(glossary, contexts, known_mentions) | decisions
            is_unclear = np.maximum.reduce(scores.probabilities, axis=1) < CLEAR_CONFIDENCE
            unclear_rows = [row for row in is_unclear.nonzero()[0].tolist() if row not in decisions]
            # The window of a one-sentence text already holds all that its other mentions could tell.
            document_rows = [row for row in unclear_rows if _SENTENCE_BREAK.search(contexts[row].text)]
            if document_rows:
                self._read_other_mentions(contexts, scores, document_rows, known_mentions)
            if glossary.long_forms:
                self._weigh_long_forms(glossary, contexts, scores.probabilities, unclear_rows)
        if len(self.meaning_ids) > len(self.model.meaning_ids):
            scores = scores._replace(probabilities=np.pad(scores.probabilities, [(0, 0), (0, 1)]))
        return self._override_scores(scores, decisions) if decisions else scores

    def select_meaning_ids(self, scores: Scores) -> list[int]:
        """Return the id of the most probable meaning for each context in `scores`, or `ABSTAINED_ID`."""
        return select_meaning_ids(self.meaning_ids, scores)

    def explain(self, context: MarkedContext, meaning_id: int) -> list[WordAttribution]:
        """Return the words in the window of `context` that speak most for `meaning_id`, strongest first."""
        if meaning_id not in self.model.meaning_ids:
            return []
        return self.model.explain(context, self.model.meaning_ids.index(meaning_id))

    def _get_column(self, meaning_id: int) -> int | None:
        """Return the column that covers `meaning_id`: its own or else that of "other", as in a binary model."""
        for candidate_id in (meaning_id, OTHER_MEANING_ID):
            if candidate_id in self.meaning_ids:
                return self.meaning_ids.index(candidate_id)
        return None

    def _list_mentions(self, text: str, max_count: int, known_mentions: MentionsByText) -> Sequence[MarkedContext]:
        if text in known_mentions:
            return known_mentions[text][:max_count]
        return select_mentions(self.finder, text, max_count)

    def _apply_rules(self, contexts: Sequence[MarkedContext]) -> dict[int, tuple[int, float]]:
        """Return the meaning id and the confidence that an alias or an excluded phrase gives, by row."""
        meaning_ids = [self.finder.find_fixed_meaning(context) for context in contexts]
        return {row: (meaning_id, 1.0) for row, meaning_id in enumerate(meaning_ids) if meaning_id is not None}

    def _apply_definitions(
        self, glossary: Glossary, contexts: Sequence[MarkedContext], known_mentions: MentionsByText
    ) -> dict[int, tuple[int, float]]:
        """Return the meaning id and the confidence that a definition gives, by row.

        Of several definitions in a document, the last one before the mention counts, or else the first.
        """
        glossary = glossary.include_aliases(self.finder.aliases)
        rows_by_text = defaultdict(list)
        for row, context in enumerate(contexts):
            rows_by_text[context.text].append(row)
        decisions = {}
        for text, rows in rows_by_text.items():
            if text not in known_mentions and not _OPENING_BRACKET.search(text):
                continue
            definition_offsets = []
            defined_ids = []
            for mention in self._list_mentions(text, MAX_DEFINITION_SEARCH_MENTIONS, known_mentions):
                meaning_id = glossary.resolve_definition(mention)
                if meaning_id is not None:
                    definition_offsets.append(mention.start)
                    defined_ids.append(meaning_id)
            for row in rows if defined_ids else ():
                if not _is_written_in_lower_case(contexts[row]):
                    index = max(bisect_right(definition_offsets, contexts[row].start) - 1, 0)
                    decisions[row] = (defined_ids[index], DEFINITION_CONFIDENCE)
        return decisions

    def _read_other_mentions(
        self, contexts: Sequence[MarkedContext], scores: Scores, rows: list[int], known_mentions: MentionsByText
    ) -> None:
        """Update the probabilities at `rows` of `scores` by the first mentions in each row's document.

        A mention in lower case and one with a capital, as "visa" and "Visa", do not inform each other.
        """
        texts = dict.fromkeys(contexts[row].text for row in rows)
        mentions_by_text = {text: self._list_mentions(text, MAX_INFORMING_MENTIONS, known_mentions) for text in texts}
        informers_by_row = {}
        for row in rows:
            context = contexts[row]
            informers = [
                mention
                for mention in mentions_by_text[context.text]
                if (mention.end <= context.start or context.end <= mention.start)
                and _is_written_in_lower_case(mention) == _is_written_in_lower_case(context)
            ]
            if informers:
                informers_by_row[row] = informers
        if not informers_by_row:
            return

        local_probabilities = self._score_informers(contexts, scores, informers_by_row)
        for row, informers in informers_by_row.items():
            informer_probabilities = np.array([local_probabilities[mention] for mention in informers])
            scores.probabilities[row] = _combine_with_document(scores.probabilities[row], informer_probabilities)

    def _score_informers(
        self, contexts: Sequence[MarkedContext], scores: Scores, informers_by_row: dict[int, list[MarkedContext]]
    ) -> dict[MarkedContext, Array]:
        """Return the probabilities of each informing mention from its own window, reusing those in `scores`."""
        informers: dict[MarkedContext, None] = {}
        for mentions in informers_by_row.values():
            informers |= dict.fromkeys(mentions)
        probabilities = {
            context: scores.probabilities[row].copy() for row, context in enumerate(contexts) if context in informers
        }
        unscored_mentions = [mention for mention in informers if mention not in probabilities]
        probabilities.update(zip(unscored_mentions, self.model.predict(unscored_mentions).probabilities, strict=True))

        # An alias says what the document is about: "Fox News ... Fox".
        for mention in informers if self.finder.aliases else ():
            meaning_id = self.finder.find_fixed_meaning(mention)
            if meaning_id in self.model.meaning_ids:
                probabilities[mention] = np.equal(self.model.meaning_ids, meaning_id).astype(float)
        return probabilities

    def _weigh_long_forms(
        self, glossary: Glossary, contexts: Sequence[MarkedContext], probabilities: Array, rows: list[int]
    ) -> None:
        """Raise the `probabilities` at `rows` of the meanings whose long form occurs near the mention."""
        for row in rows:
            window = extract_window(contexts[row], LONG_FORM_REACH_CHARS)
            for meaning_id in glossary.find_spelled_out_meanings(window.text):
                column = self._get_column(meaning_id)
                if column is not None and column < probabilities.shape[1]:
                    probabilities[row, column] *= LONG_FORM_LIKELIHOOD_RATIO
                    probabilities[row] /= probabilities[row].sum()

    def _override_scores(self, scores: Scores, decisions: dict[int, tuple[int, float]]) -> Scores:
        """Return `scores` in which the rows of `decisions` have their meaning id with at least their confidence."""
        decided_by_rule = np.zeros(len(scores.evidence), bool)
        probabilities = scores.probabilities.astype(float)
        for row, (meaning_id, confidence) in decisions.items():
            column = self._get_column(meaning_id)
            if column is not None:
                probabilities[row] *= 1 - confidence
                probabilities[row, column] += confidence
                decided_by_rule[row] = True
        return Scores(
            probabilities,
            evidence=scores.evidence | decided_by_rule,
            novelty=None if scores.novelty is None else np.where(decided_by_rule, 0, scores.novelty),
            abstained=None if scores.abstained is None else scores.abstained & ~decided_by_rule,
            decided_by_rule=decided_by_rule,
        )
