"""Terms that list only some of their meanings, trained with the default provider. The texts are model-written."""

from labeling.inventory.models import Meaning, Term
from labeling.inventory.services import save_meaning, save_term
from tests.support.jobs import run_job_inline

CAR_TEXT = "Jaguar unveiled a luxury sedan with a new engine."
ANIMAL_TEXT = "A jaguar stalked a deer through the jungle at night."
ALIAS_TEXT = "Wild cats and monkeys live in the jungle that JLR protects."
EXCLUDED_TEXT = "He drove his luxury sedan to buy a Fender Jaguar."
LISTED_DEFINITION_TEXT = "Mitral stenosis (MS) and myelin lesions of the brain were found."
UNLISTED_DEFINITION_TEXT = "Metabolic syndrome (MS) and myelin lesions of the brain were found."


def create_jaguar():
    """Save the term "Jaguar" with one meaning, which is its target, one alias and one excluded phrase."""
    term = save_term(Term(name="Jaguar", excluded_phrases=["Fender Jaguar"]))
    meaning = Meaning(term=term, name="Car maker", description="the British maker of luxury cars", aliases=["JLR"])
    save_meaning(meaning, [])
    term.target = meaning
    save_term(term)
    return Term.objects.get(pk=term.pk)


def create_abbreviation():
    """Save the term "MS" with two long forms as its meanings."""
    term = save_term(Term(name="MS"))
    for name in ("multiple sclerosis", "mitral stenosis"):
        save_meaning(Meaning(term=term, name=name), [])
    return Term.objects.get(pk=term.pk)


def train_terms(*terms):
    """Train and score the enabled providers for each of `terms`."""
    for term in terms:
        job = run_job_inline("train", term)
        assert job.state == "done", job.message
