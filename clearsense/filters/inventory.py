"""Query parameter filters for lists of terms."""

from django.db.models import QuerySet
from django_filters import rest_framework as filters

from labeling.inventory.models import MAX_NAME_LENGTH, Meaning, Term
from labeling.judging.models import Study
from providers.text.folding import FoldedText
from providers.text.tokenization import normalize_name


class TermFilter(filters.FilterSet):
    """Filters terms by exact `name`, `language` and `category`, and by the `study` that they are assigned to."""

    study = filters.ModelChoiceFilter("assignment__study", queryset=Study.objects.all())

    class Meta:
        model = Term
        fields = ["name", "language", "category"]


class TermSearchFilter(TermFilter):
    """Adds `q`, the search box of the terms page."""

    q = filters.CharFilter(method="search_terms", max_length=MAX_NAME_LENGTH)

    def search_terms(self, terms: QuerySet[Term], field_name: str, query: str) -> QuerySet[Term]:
        """Keep the `terms` that have `query` in their name, category, spellings, or a meaning's name or aliases."""
        # Compared in Python, because the databases differ on accents, and would search the lists' JSON syntax too.
        folded_query = _fold_text(query)
        term_rows = terms.values_list("id", "name", "category", "spellings")
        meaning_rows = Meaning.objects.values_list("term", "name", "aliases")
        texts = [(term_id, [name, category, *spellings]) for term_id, name, category, spellings in term_rows]
        texts += [(term_id, [name, *aliases]) for term_id, name, aliases in meaning_rows]
        term_ids = {term_id for term_id, names in texts if any(folded_query in _fold_text(name) for name in names)}
        return terms.filter(pk__in=term_ids)


def _fold_text(text: str) -> str:
    """Return `text` without letter case and accents, as mentions are matched."""
    key = normalize_name(text)
    return key if key.isascii() else FoldedText(key).text
