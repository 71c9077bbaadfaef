"""The test sets that collecting fills: one for contexts found by seed phrases, and one for the natural sample."""

from django.db import transaction

from labeling.corpus.models import TestSet

_BASE_NAME_BY_KIND = {TestSet.Kind.SEEDS: "seed phrases", TestSet.Kind.NATURAL: "natural sample"}


@transaction.atomic
def create_test_set(kind: TestSet.Kind = TestSet.Kind.SEEDS) -> TestSet:
    """Create an empty test set of `kind` with the first unused name: "seed phrases", "seed phrases 2" and so on.

    It becomes the current set of its kind. Later collecting fills it from documents that no earlier set used.
    """
    existing_keys = set(TestSet.all_objects.values_list("key", flat=True))
    base_name = _BASE_NAME_BY_KIND[kind]
    name = base_name
    number = 1
    while name in existing_keys:
        number += 1
        name = f"{base_name} {number}"
    # A concurrent job may have created the same set since `existing_keys` was read.
    test_set, _ = TestSet.objects.get_or_create(key=name, defaults={"name": name, "kind": kind})
    return test_set


def get_current_test_set(kind: TestSet.Kind) -> TestSet | None:
    """Return the newest test set of `kind`, to which collecting adds contexts, or None if there is none."""
    return TestSet.objects.filter(kind=kind).last()
