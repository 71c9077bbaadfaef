"""Excluding documents, sites and seed phrases from a term's training data.

An exclusion takes effect at the next training. It never changes existing test contexts.
"""

from collections import defaultdict

from django.db import transaction

from labeling.corpus.models import Exclusion
from labeling.crawling.url_validation import get_site_name
from labeling.inventory.changes import Change, invalidate_terms, load_locked_term
from labeling.inventory.models import Term


class ExclusionFilter:
    """The exclusions of `term`, loaded once so that many documents can be checked without further queries."""

    def __init__(self, term: Term) -> None:
        self.values_by_kind: dict[str, set[str]] = defaultdict(set)
        for kind, value in term.exclusions.values_list("kind", "value"):
            self.values_by_kind[kind].add(value)

    def is_excluded(self, document_id: int | None, url: str | None, found_by: str | None = None) -> bool:
        """Return whether `document_id`, the site of `url` or the seed phrase `found_by` is excluded."""
        if not self.values_by_kind:  # the usual case, in which `url` need not be parsed
            return False
        return (
            str(document_id) in self.values_by_kind[Exclusion.Kind.DOCUMENT]
            or get_site_name(url or "") in self.values_by_kind[Exclusion.Kind.SITE]
            or found_by in self.values_by_kind[Exclusion.Kind.SEED]
        )


@transaction.atomic
def set_excluded(term: Term, kind: str, value: str, excluded: bool) -> None:
    """Add the exclusion of `kind` and `value` to `term`, or remove it if `excluded` is false.

    Either way, the term's models are marked as out of date. Raises `ValidationError` for an invalid `kind` or `value`.
    """
    exclusion = Exclusion(term=term, kind=kind, value=value)
    exclusion.clean_fields()
    load_locked_term(term.pk)
    if excluded:
        Exclusion.objects.bulk_create([exclusion], ignore_conflicts=True)
    else:
        term.exclusions.filter(kind=kind, value=value).delete()
    invalidate_terms([term.pk], Change.TRAINING_DATA)
