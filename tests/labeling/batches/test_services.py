"""The import lock and multi-row inserts."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from labeling.batches.services import acquire_import_lock, insert_rows
from labeling.core.exceptions import UserError
from labeling.inventory.models import QueryTemplate


def try_import_lock():
    """Return "ran" if this thread can acquire the import lock, or else the error code."""
    try:
        with acquire_import_lock():
            return "ran"
    except UserError as error:
        return error.code
    finally:
        connection.close()


@pytest.mark.django_db(transaction=True)
def test_only_one_thread_holds_the_import_lock():
    with ThreadPoolExecutor(1) as pool:
        with acquire_import_lock():
            assert pool.submit(try_import_lock).result() == "conflict"
        assert pool.submit(try_import_lock).result() == "ran"


def test_insert_rows_uses_one_query(queen, django_assert_num_queries):
    rows = [(queen.pk, "{term} 100%"), (queen.pk, "{term}'s {seed}")]
    with django_assert_num_queries(1):
        insert_rows(QueryTemplate, ("term_id", "text"), rows)
    assert list(QueryTemplate.objects.order_by("id").values_list("term", "text")) == rows
