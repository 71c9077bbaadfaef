"""Snapshots of meanings and their history, for the tests of imports and exports."""

from labeling.inventory.models import Meaning, Term


def list_seed_phrases(meaning):
    return list(meaning.seed_phrases.values_list("text", flat=True))


def snapshot_meanings():
    """Return the meanings and the targets of all terms, in a form that does not depend on their ids."""
    meanings = {
        meaning.name: {
            "status": meaning.status,
            "former_names": meaning.former_names,
            "description": meaning.description,
            "aliases": meaning.aliases,
            "seed_phrases": list_seed_phrases(meaning),
        }
        for meaning in Meaning.objects.all()
    }
    return meanings, dict(Term.objects.values_list("name", "target__name"))


def load_statuses():
    return {meaning.name: meaning.status for meaning in Meaning.objects.all()}
