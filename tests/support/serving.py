"""Small trained terms, and the answers that their callers get."""

from labeling.serving.predictor import predict_batch
from tests.support import factories
from tests.support.jobs import run_job_inline

WORDS_BY_MEANING = {
    "Band": ["album", "guitar", "tour"],
    "Chess": ["rook", "bishop", "pawn"],
    "Bee": ["hive", "larvae", "honey"],
}


def create_labelled_term(name, target="Band"):
    """Save a term with the meanings of `WORDS_BY_MEANING`, and three labelled examples of each."""
    term = factories.create_term(name, {meaning_name: [] for meaning_name in WORDS_BY_MEANING})
    term.target = term.meanings.get(name=target)
    term.save()
    for meaning_name, words in WORDS_BY_MEANING.items():
        for word in words:
            factories.create_context(term, f"The {name} and the {word}, with {' '.join(words)}.", meaning_name)
    return term


def train_term(term, **arguments):
    """Run a "train" job for `term`, which must succeed, and return the job."""
    job = run_job_inline("train", term, **arguments)
    assert job.state == "done", job.message
    return job


def retrain_with_new_word(term, word):
    """Train `term` after adding an example with `word`, so that every provider gets new versions."""
    factories.create_context(term, f"The {term} and the {word}.", "Band")
    return train_term(term)


def predict_answer(term, words="album guitar", **options):
    """Return the answer, or the error, that a caller gets for a mention of `term` beside `words`."""
    [answer] = predict_batch([{"term": term.name, "context": f"The {term} and the {words}.", **options}])
    return answer


def get_answering_version_ids(term, **options):
    """Return the ids of the versions that answer for `term` in M-way and in binary mode."""
    return [predict_answer(term, mode=mode, **options)["model_version"] for mode in ("m-way", "binary")]
