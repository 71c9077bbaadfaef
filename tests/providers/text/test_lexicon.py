"""Finding the mentions of many terms in one pass."""

import unicodedata

from hypothesis import given, settings
from hypothesis import strategies as st

from providers.text.lexicon import Lexicon, Mention
from providers.text.mentions import MentionFinder, list_inflected_forms

WORDS = ["a", "c", "bus", "city", "café", "straße", "İz", "ız", "οδός", "苹果", "が", "한", "भारत", "7", "US"]
SEPARATORS = ["", " ", "-", "–", "'", "’", ".", "++", "#", "_"]
# The ways in which a text may write a form differently and still mention its term.
TRANSFORMATIONS = [
    str,
    str.upper,
    str.lower,
    str.title,
    lambda form: unicodedata.normalize("NFD", form),
    lambda form: unicodedata.normalize("NFD", form).upper(),
    lambda form: form.replace(" ", "\n\u00a0 ").replace("'", "’").replace("-", "‑"),
    lambda form: form.replace("-", " ").replace("é", "e"),
    lambda form: "\u00ad".join(form).replace("'", "&#39;"),
    lambda form: f"#Love{form.title()}Now",
]


def build_lexicon(spellings_by_term):
    return Lexicon({term: MentionFinder([term, *spellings]) for term, spellings in spellings_by_term.items()})


@st.composite
def generate_spelling(draw):
    """Generate one or two words with optional punctuation. Repeating an option makes it more probable."""
    prefix = draw(st.sampled_from(["", "", "."]))
    first_word = draw(st.sampled_from(WORDS))
    separator = draw(st.sampled_from(SEPARATORS))
    second_word = draw(st.sampled_from(["", "", *WORDS]))
    return f"{prefix}{first_word}{separator}{second_word}".strip()


@st.composite
def generate_spellings_and_text(draw):
    """Generate some spellings, and a text that mixes variants of their forms with other words."""
    spellings = draw(st.lists(generate_spelling(), min_size=1, max_size=5, unique=True))
    forms = []
    for spelling in spellings:
        forms += list_inflected_forms(spelling)
    variants = st.builds(
        lambda form, transform: transform(form), st.sampled_from(forms), st.sampled_from(TRANSFORMATIONS)
    )
    separators = st.sampled_from([*SEPARATORS, " ", " ", "\u0301", "🚀"])
    segments = draw(st.lists(st.tuples(variants | st.sampled_from(WORDS), separators), min_size=1, max_size=10))
    return spellings, "".join(word + separator for word, separator in segments)


@given(generate_spellings_and_text())
@settings(max_examples=400)
def test_a_lexicon_finds_the_same_spans_as_one_finder_of_all_its_spellings(spellings_and_text):
    spellings, text = spellings_and_text
    expected_spans = [(context.start, context.end) for context in MentionFinder(spellings).find_all(text)]
    lexicon_of_many_terms = build_lexicon({spelling: [] for spelling in spellings})
    lexicon_of_one_term = build_lexicon({spellings[0]: spellings[1:]})
    for lexicon in (lexicon_of_many_terms, lexicon_of_one_term):
        assert [(mention.start, mention.end) for mention in lexicon.find_all(text)] == expected_spans


def test_the_longest_mention_wins_and_a_name_breaks_ties():
    lexicon = build_lexicon(
        {"window": [], "pane": ["Windows"], "windows": [], "new": [], "New York": ["NYC"], "york": []}
    )
    mentions = lexicon.find_all("Windows in new\nyork's window, new Yorkers, nyc")
    assert [mention.term for mention in mentions] == ["windows", "New York", "window", "new", "New York"]


def test_only_the_patterns_of_candidate_terms_are_compiled():
    lexicon = build_lexicon({f"the term {number}": [] for number in range(2000)})
    assert list(lexicon.find_all("See the term, and the term 1234.")) == [Mention("the term 1234", 18, 31)]
    compiled_pattern_count = sum("_pattern" in vars(finder._matcher) for finder in lexicon._finders.values())
    assert compiled_pattern_count == 1


def test_a_term_with_the_exact_accents_wins():
    lexicon = build_lexicon({"papa": [], "papá": []})
    assert [mention.term for mention in lexicon.find_all("Mi papá come una papa.")] == ["papá", "papa"]


def test_aliases_are_found_and_excluded_phrases_are_not():
    lexicon = Lexicon({"Jordan": MentionFinder(["Jordan"], {"Hashemite Kingdom": 1}, ["Air Jordan"])})
    mentions = lexicon.find_all("Air Jordans sell in the Hashemite Kingdom and in Jordan.")
    assert list(mentions) == [Mention("Jordan", 24, 41), Mention("Jordan", 49, 55)]
