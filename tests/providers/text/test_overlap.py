"""Tests of finding and cutting the passages that test contexts and training texts share."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from providers.text.mentions import MentionFinder
from providers.text.overlap import LONG_PASSAGE_WORDS, cut_words, cut_words_from_context, find_overlap

SENTENCE = "The queen took the rook on the last move."
LONG_PASSAGE = " ".join(f"word{index}" for index in range(LONG_PASSAGE_WORDS))
SHORTER_PASSAGE = LONG_PASSAGE.removeprefix("word0 ")


@pytest.mark.parametrize(
    ("first_text", "second_text", "is_overlap"),
    [
        ("a queen", "A QUEEN!", True),
        (SENTENCE, f"It was late. {SENTENCE.upper()} Black resigned.", True),
        (f"It was late. {SENTENCE}", f"{SENTENCE} Black resigned.", True),
        (f"left {LONG_PASSAGE} right", f"up {LONG_PASSAGE} down", True),
        ("女王吃掉了对方的车", "最后一步，女王吃掉了对方的车。黑方认输。", True),
        ("the queen took", SENTENCE, False),
        (f"left {SHORTER_PASSAGE} right", f"up {SHORTER_PASSAGE} down", False),
        (SENTENCE, SENTENCE.replace("rook", "pawn"), False),
        ("", "...", False),
    ],
)
def test_overlap_is_found_in_both_directions(first_text, second_text, is_overlap):
    for test_text, training_text in [(first_text, second_text), (second_text, first_text)]:
        overlap = find_overlap(["unrelated", test_text], ["", "other words", training_text])
        assert overlap.test_indices == ({1} if is_overlap else set())
        assert set(overlap.shared_words) == ({2} if is_overlap else set())


def test_a_passage_does_not_span_two_texts():
    assert find_overlap([SENTENCE], ["The queen took the", "rook on the last", "move"]).test_indices == set()


@pytest.mark.parametrize(
    ("test_text", "training_text", "expected_text"),
    [
        (SENTENCE, f"Café ﬁrst. “{SENTENCE}” Then — more. {SENTENCE}", "Café ﬁrst. \n\n Then — more. \n\n"),
        (f"left {LONG_PASSAGE} end", f"up {LONG_PASSAGE} end down", "up \n\n down"),
        ("女王吃掉了对方的车", "最后，女王吃掉了对方的车。认输。", "最后，\n\n。认输。"),
    ],
)
def test_cutting_removes_only_the_shared_passages(test_text, training_text, expected_text):
    assert cut_words(training_text, find_overlap([test_text], [training_text]).shared_words[0]) == expected_text


def test_a_context_keeps_its_mention_unless_that_is_cut():
    text = f"{SENTENCE} A new queen appeared."
    word_indices = find_overlap([SENTENCE], [text]).shared_words[0]
    first_mention, second_mention = MentionFinder(["queen"]).find_all(text)

    assert cut_words_from_context(first_mention, word_indices) is None
    context = cut_words_from_context(second_mention, word_indices)
    assert (context.before, context.mention, context.text) == ("\n\n A new ", "queen", "\n\n A new queen appeared.")


@given(st.text(max_size=40), st.text(max_size=40))
def test_a_sentence_is_cut_from_any_surrounding_text(before, after):
    text = f"{before} {SENTENCE} {after}"
    assert cut_words(text, find_overlap([SENTENCE], [text]).shared_words[0]) == f"{before} \n\n {after}"
