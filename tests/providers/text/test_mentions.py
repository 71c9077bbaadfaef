"""Finding the mentions of one term, and cutting windows around them."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from providers.labels import OTHER_MEANING_ID
from providers.text.mentions import MarkedContext, MentionFinder, extract_window, select_mentions

WORD_LISTS = st.lists(st.text("abcé🚀", min_size=1, max_size=6), max_size=30)


def take_fitting_words(words, max_length):
    """Return the longest prefix of `words` that has at most `max_length` characters, with a space for each word."""
    fitting_words = []
    length = 0
    for word in words:
        length += len(word) + 1
        if length > max_length:
            break
        fitting_words.append(word)
    return fitting_words


@pytest.mark.parametrize(
    ("term", "text", "expected_mention"),
    [
        ("queen", "The QUEEN’s crown", "QUEEN"),
        ("queen", "Queensland has no queens", "queens"),
        ("cranberry", "The Cranberries played", "Cranberries"),
        ("bass", "two basses", "basses"),
        ("B-52", "B-520 and b‑52s", "b‑52s"),
        ("C++", "C is not c++.", "c++"),
        ("C", "C++ and C# and c.", "c"),
        ("AT&T", "at AT&T's shop", "AT&T"),
        (".NET", "ASP.NET apps", ".NET"),
        ("Café", unicodedata.normalize("NFD", "un CAFÉ"), unicodedata.normalize("NFD", "CAFÉ")),
        ("cafe", unicodedata.normalize("NFD", "un café"), unicodedata.normalize("NFD", "café")),
        ("red hot", "a Red\n hot day", "Red\n hot"),
        ("Guns N' Roses", "guns n’ roses live", "guns n’ roses"),
        ("苹果", "我喜欢苹果手机", "苹果"),
        ("arm", "the army is armed", ""),
    ],
)
def test_the_first_mention_is_found(term, text, expected_mention):
    assert MentionFinder([term]).find_first(text).mention == expected_mention


@pytest.mark.parametrize(("text", "expected_start"), [("🚀🚀 Saturn V lifted off", 3), ("İİ Saturn", 3)])
def test_offsets_count_code_points_of_the_original_text(text, expected_start):
    context = MentionFinder(["saturn"]).find_first(text)
    assert context.start == expected_start
    assert context.end == expected_start + len("saturn")


def test_the_longest_spelling_wins():
    assert MentionFinder(["amazon", "amazon.com"]).find_first("on Amazon.com today").mention == "Amazon.com"


@pytest.mark.parametrize(("start", "end"), [(1, None), (None, 1), (-1, 2), (2, 2), (0, 6)])
def test_invalid_offsets_are_rejected(start, end):
    with pytest.raises(ValueError, match="start"):
        MentionFinder(["queen"]).locate_mention("queen", start, end)


@given(st.text(min_size=1, max_size=12).filter(lambda term: term[0].isalnum() and term[-1].isalnum()))
def test_any_term_is_found_in_its_own_name(term):
    normalized_term = " ".join(unicodedata.normalize("NFC", term).split())
    assert MentionFinder([term]).find_first(normalized_term).mention == normalized_term


@given(WORD_LISTS, WORD_LISTS, st.integers(8, 60))
def test_a_window_keeps_the_mention_and_as_many_whole_words_as_fit(words_before, words_after, reach):
    context = MentionFinder(["queen"]).find_first(" ".join([*words_before, "queen", *words_after]))
    window = extract_window(context, reach)
    assert window.mention == "queen"
    assert window.before.split()[::-1] == take_fitting_words(words_before[::-1], reach)
    assert window.after.split() == take_fitting_words(words_after, reach)


def test_a_window_without_spaces_or_without_a_mention_is_still_bounded():
    assert extract_window(MarkedContext("鶴" * 100, 50, 51), 10) == MarkedContext("鶴" * 21, 10, 11)
    assert extract_window(MarkedContext("word " * 100), 10) == MarkedContext("word word word word")


@pytest.mark.parametrize(
    ("term", "text", "expected_mentions"),
    [
        ("Nestlé", "Nestle, NESTLÉ and Nestl&eacute;", ["Nestle", "NESTLÉ", "Nestl&eacute;"]),
        ("Rolls-Royce", "Rolls Royce, Rolls - Royce, RollsRoyce", ["Rolls Royce", "Rolls - Royce", "RollsRoyce"]),
        ("New York", "New-York, but not new. York", ["New-York"]),
        ("St. Louis", "St Louis and St. Louis", ["St Louis", "St. Louis"]),
        ("St Louis", "in St. Louis", ["St. Louis"]),
        ("UK", "The U.K. and the U.K, but not the U.K.I.P.", ["U.K.", "U.K"]),
        ("U.N.", "The UN met", ["UN"]),
        ("P&G", "at P&amp;G and P&#38;G", ["P&amp;G", "P&#38;G"]),
        ("Shell", "\u00adSh\u00adell\u200b left", ["Sh\u00adell"]),
        ("Shell", "#BoycottShellNow @ShellUK #Shell2030 #Shellfish EggShell", ["Shell", "Shell", "Shell"]),
        ("YouTube", "#YouTubeMusic", ["YouTube"]),
        ("애플", "애플이 새 아이폰을 공개했다. 애플에서는 파인애플과 애플파이", ["애플", "애플"]),
        ("мой", "мои и мой", ["мой"]),
        ("shell", "https://a.org/shell/x www.shell.com a.org/shell shell@a.org a@shell.org", []),
        ("Amazon", "Amazon.com rose. See https://a.org, says Amazon", ["Amazon", "Amazon"]),
        ("苹果", "请看https://a.org/x，苹果很好", ["苹果"]),
        ("shell", '<p class="a shell">a <b>shell</b></p><shell/><script>var shell = 1</script>', ["shell"]),
        ("Shell", "the stock <Shell Oil> fell, as 2 < Shell > 1", ["Shell", "Shell"]),
        ("box", "an out-of-the-box idea, a box-shaped house", ["box"]),
        ("WHO", "Who said that the WHO, who meets today, is right?", ["WHO"]),
        ("WHO", "who says so", ["who"]),
        ("CD", "Two CDs, but the CDS spread rose", ["CDs"]),
        ("BBC", "Seen on the bbc", ["bbc"]),
        ("NATO", "Nato and NATO", ["Nato", "NATO"]),
    ],
)
def test_only_real_mentions_are_found(term, text, expected_mentions):
    assert [context.mention for context in MentionFinder([term]).find_all(text)] == expected_mentions


def test_a_lower_case_spelling_lifts_the_case_rule_of_a_short_acronym():
    assert len(list(MentionFinder(["ARM", "arm"]).find_all("Her arm held an ARM chip."))) == 2


def test_the_first_real_mention_is_preferred_to_an_ordinary_word():
    finder = MentionFinder(["WHO"])
    assert finder.find_first("Those who read the WHO report").start == 19
    assert finder.find_first("Those who read it").start == 6
    assert finder.find_first("See https://who.int/news").mention == ""


@pytest.mark.parametrize(
    ("text", "start", "end", "expected_id"),
    [
        ("on fox news today", 3, 6, 7),
        ("on FNC today", 3, 6, 7),
        ("Megan  Fox's film", 7, 10, OTHER_MEANING_ID),
        ("Megan Fox saw a fox", 16, 19, None),
    ],
)
def test_aliases_and_excluded_phrases_fix_the_meaning(text, start, end, expected_id):
    finder = MentionFinder(["Fox"], {"Fox News": 7, "FNC": 7}, ["Megan Fox"])
    assert finder.find_fixed_meaning(MarkedContext(text, start, end)) == expected_id


def test_selected_mentions_keep_their_distance():
    mentions = select_mentions(MentionFinder(["fox"]), "fox " * 100, max_count=3, min_gap_chars=10)
    assert [mention.start for mention in mentions] == [0, 16, 32]


@given(st.lists(st.sampled_from(["&amp;", "\u00ad ", "e\u0301", "U.S.", "İ", "🚀", "&nbsp;", "&no;", "ß"]), max_size=8))
def test_offsets_refer_to_the_text_as_sent(pieces):
    padding = " ".join(pieces)
    text = f"{padding} Qu\u00adeen {padding} queen"
    mentions = [context.mention for context in MentionFinder(["queen"]).find_all(text)]
    assert mentions == ["Qu\u00adeen", "queen"]


def test_an_alias_that_is_a_short_acronym_needs_its_capitals():
    finder = MentionFinder(["CT"], {"CAT": 1})
    assert list(finder.find_all("my cat is asleep")) == []
    assert [context.mention for context in finder.find_all("a CAT scan")] == ["CAT"]


@pytest.mark.parametrize(("gap", "expected_count"), [(" ", 0), ("\n", 0), ("\n\n", 1), (" \r\n\r\n", 1)])
def test_a_phrase_does_not_span_a_paragraph_break(gap, expected_count):
    finder = MentionFinder(["Shell"], excluded_phrases=["shell company"])
    assert len(list(finder.find_all(f"Profits fell at Shell{gap}Company news"))) == expected_count
