"""The number of database queries does not grow with the number of terms. benchmarks/sizes.py has the timings."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from labeling.corpus.models import Context, TestPart
from labeling.evaluation.count_cache import refresh_counts
from labeling.evaluation.models import Run
from labeling.inventory.models import Term
from labeling.judging.agreement import compute_quality_report
from labeling.judging.models import Study
from labeling.judging.services.judgments import save_judgment
from labeling.judging.services.studies import save_study
from labeling.workflows.jobs import start_jobs
from tests.support import factories

SMALL_TERM_COUNT = 2
LARGE_TERM_COUNT = 7


def create_judged_term(number, editors):
    """Create a term with a collected document, an imported run, and a test context that `editors` judged "other".

    All terms belong to one study.
    """
    term = factories.create_term(f"term{number}", {"One": ["one"], "Two": ["two"]})
    context = factories.create_context(term, f"Some {term} here.", test_set="Tests")
    study, _ = Study.objects.update_or_create(name="Twice", defaults={"overlap": 2})
    save_study(study, Term.objects.all(), [])
    for editor in editors:
        save_judgment(editor, context.pk, "other", key=str(context.pk))
    Run.objects.create(system="theirs", part=term.test_parts.get(), size=0, answers=b"")
    [document] = factories.create_documents([context.text])
    term.hits.create(document=document, meaning=term.meanings.first(), score=number)


@pytest.fixture
def count_queries(editor, second_editor):
    """A function that returns the query counts of an action with `SMALL_TERM_COUNT` and `LARGE_TERM_COUNT` terms."""

    def count_queries_at_both_sizes(action):
        query_counts = []
        for term_count in (SMALL_TERM_COUNT, LARGE_TERM_COUNT):
            for number in range(Term.objects.count(), term_count):
                create_judged_term(number, [editor, second_editor])
            with CaptureQueriesContext(connection) as queries:
                action()
            # Queries on the accounts tables are left out: whether a token is still cached depends on the clock.
            query_counts.append(sum('"accounts_' not in query["sql"] for query in queries))
        return query_counts

    return count_queries_at_both_sizes


def test_saving_a_study_has_a_constant_query_count(count_queries, admin, create_api_client):
    def increase_overlap():
        study = Study.objects.get()
        changes = {"terms": [term.pk for term in study.terms], "overlap": study.overlap + 1}
        assert create_api_client(admin).patch(f"/api/v1/studies/{study.pk}", changes).status_code == 200

    small_count, large_count = count_queries(increase_overlap)
    assert small_count == large_count
    assert Context.objects.filter(waiting=True).count() == LARGE_TERM_COUNT


def test_starting_a_job_for_every_term_has_a_constant_query_count(count_queries):
    small_count, large_count = count_queries(lambda: start_jobs("train", Term.objects.all()))
    assert small_count == large_count


def test_refreshing_the_counts_of_every_term_has_a_constant_query_count(count_queries):
    small_count, large_count = count_queries(lambda: refresh_counts(TestPart.objects.all()))
    assert small_count == large_count
    assert [part.label_counts["other"] for part in TestPart.objects.all()] == [1] * LARGE_TERM_COUNT
    assert not Run.objects.filter(revision=-1).exists()


def test_the_quality_report_has_a_constant_query_count(count_queries):
    small_count, large_count = count_queries(compute_quality_report)
    assert small_count == large_count


@pytest.mark.parametrize("path", ["terms", "hits", "contexts", "history", "studies", "studies/progress"])
def test_an_api_list_has_a_constant_query_count(count_queries, admin, create_api_client, path):
    client = create_api_client(admin)
    small_count, large_count = count_queries(lambda: client.get(f"/api/v1/{path}").data)
    assert 0 < small_count == large_count
