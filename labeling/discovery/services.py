"""Proposing candidate meanings for a term, and adopting the chosen ones."""

from collections.abc import Sequence

from django.db import transaction

from labeling.core.exceptions import UserError
from labeling.core.progress import Progress
from labeling.corpus.sources.registry import get_enabled_sources
from labeling.discovery.models import Candidate
from labeling.discovery.proposers.clusters import propose_from_clusters
from labeling.discovery.proposers.wikipedia import propose_from_wikipedia
from labeling.discovery.proposers.wordnet import propose_from_wordnet
from labeling.discovery.ranking import MIN_RECOMMENDED_CANDIDATES, build_candidates, merge_proposals
from labeling.inventory.changes import load_locked_term
from labeling.inventory.models import Meaning, Term, index_meanings_by_key
from labeling.inventory.services import build_unused_name, save_meaning
from providers.text.tokenization import normalize_name

NO_NEW_CANDIDATES_MESSAGE = "No new meaning was found: the term has, or has had, all that the sources know."


def propose_meanings(term: Term, progress: Progress) -> str:
    """Replace the candidates of `term` with newly proposed meanings, and return a summary for the user.

    Proposals come from Wikipedia and WordNet or, if neither has any, from clustering the term's mentions. A failure of
    Wikipedia is raised only if WordNet has too few proposals; otherwise it is appended to the summary.
    """
    is_wikipedia_enabled = any(source.name == "wikipedia" for source in get_enabled_sources())
    articles = []
    wikipedia_error = None
    if is_wikipedia_enabled:
        try:
            articles = propose_from_wikipedia(term, progress)
        except UserError as error:
            wikipedia_error = error

    proposals = merge_proposals(articles, propose_from_wordnet(term), term.language)
    if wikipedia_error and len(proposals) < MIN_RECOMMENDED_CANDIDATES:
        raise wikipedia_error
    if len(proposals) == 1 and not term.get_current_meanings():
        raise UserError(
            f"Only one meaning of “{term}” is known: {proposals[0].name}. If it has more, add them by hand."
        )
    if not proposals:
        proposals = propose_from_clusters(term, progress)
    if not proposals:
        if is_wikipedia_enabled:
            advice = "Add its meanings by hand, or import documents that mention it."
        else:
            advice = "To ask Wikipedia, enable it and give a contact under Sources, or set CLEARSENSE_CONTACT."
        raise UserError(f"No meanings were found for “{term}”. {advice}")

    candidates = _exclude_existing_meanings(term, build_candidates(term, proposals))
    with transaction.atomic():
        load_locked_term(term.pk)
        term.candidates.all().delete()
        Candidate.objects.bulk_create(candidates)
    summary = f"Candidate meanings: {len(candidates)}." if candidates else NO_NEW_CANDIDATES_MESSAGE
    return f"{summary} {wikipedia_error}" if wikipedia_error else summary


def _exclude_existing_meanings(term: Term, candidates: list[Candidate]) -> list[Candidate]:
    """Return the `candidates` whose name and link no meaning of `term` has or had, be it current, retired or merged."""
    meanings = list(term.meanings.all())
    existing_keys = index_meanings_by_key(meanings)
    existing_links = {meaning.link for meaning in meanings if meaning.link}
    return [
        candidate
        for candidate in candidates
        if normalize_name(candidate.name) not in existing_keys and candidate.link not in existing_links
    ]


@transaction.atomic
def adopt_candidates(term: Term, candidates: Sequence[Candidate]) -> list[Meaning]:
    """Create a meaning of `term` from each of `candidates`, delete all its candidates, and return the new meanings.

    A name that is already used gets a number. That happens because "Queen" and "QUEEN" can be different articles.
    Raises `UserError` if one of `candidates` has been adopted, dismissed or replaced since it was loaded.
    """
    term = load_locked_term(term.pk)
    stored_ids = set(term.candidates.values_list("id", flat=True))
    if any(candidate.pk not in stored_ids for candidate in candidates):
        raise UserError(f"The proposed meanings of “{term}” have changed meanwhile, so none was added.", "conflict")
    used_keys = {meaning.key for meaning in term.get_current_meanings()}
    new_meanings = []
    for candidate in candidates:
        name = build_unused_name(candidate.name, used_keys)
        used_keys.add(normalize_name(name))
        meaning = Meaning(term=term, name=name, description=candidate.description, link=candidate.link)
        new_meanings.append(save_meaning(meaning, candidate.seed_phrases))
    term.candidates.all().delete()
    return new_meanings
