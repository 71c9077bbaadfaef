"""The stage and the next job of terms with one meaning, and of glossary terms."""

import pytest

from labeling.inventory.models import Meaning
from labeling.inventory.services import save_meaning
from labeling.term_status.stages import TermStage, get_seeded_terms, get_term_statuses
from tests.support import factories

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    ("term_name", "meaning_names"),
    [("jaguar", ["Car maker"]), ("bass", ["Fish", "Singer"]), ("MS", ["multiple sclerosis", "mitral stenosis"])],
)
def test_term_with_only_the_names_of_its_meanings_is_ready_to_train(term_name, meaning_names):
    term = factories.create_term(term_name, {name: [] for name in meaning_names})

    [status] = get_term_statuses([term.pk])
    assert status.stage == TermStage.UNTRAINED
    assert status.training_job_kind == "train"

    factories.create_documents([f"A text about {term_name}."])
    [status] = get_term_statuses([term.pk])
    assert status.training_job_kind == "learn"


def test_seed_phrases_and_long_forms_of_current_meanings_make_a_term_seeded(queen, django_assert_num_queries):
    factories.create_term("MS", {"multiple sclerosis": []})
    save_meaning(Meaning(term=factories.create_term("RA", {}), name="Disease", aliases=["rheumatoid arthritis"]))
    save_meaning(Meaning(term=factories.create_term("PE", {}), name="pulmonary embolism", retired=True))

    with django_assert_num_queries(2):
        assert [term.name for term in get_seeded_terms()] == ["MS", "queen", "RA"]
