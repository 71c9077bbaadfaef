"""Tests on the surroundings of a match that tell whether it is a mention: word boundaries, prose, and letter case.

Each test reads a bounded number of characters, so finding all mentions takes linear time.
"""

import re

from providers.text.folding import FoldedText

WORD_CHARACTER_PATTERN = r"[^\W_\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]"
"""A letter or digit of a script that puts spaces between words."""
MAX_ADDRESS_CHARS = 500
"""How far before a match the start of a URL, an email address or a markup tag is searched for."""
LOWER_CASE_REACH_CHARS = 1000
UPPER_CASE_REACH_CHARS = 40

# That pattern takes milliseconds to compile, so word boundaries are checked with these two, not in each term's pattern.
_INSIDE_WORD = re.compile(f"(?<={WORD_CHARACTER_PATTERN}){WORD_CHARACTER_PATTERN}")
# "++" and "#" continue a word too: C is not mentioned in C++ or C#.
_WORD_CONTINUATION = re.compile(rf"(?<={WORD_CHARACTER_PATTERN})(?:{WORD_CHARACTER_PATTERN}|\+\+|#(?!\w))")
_KOREAN_PARTICLES = re.compile(
    "(?:[이가은는을를의에와과도만로랑나께들측사]|에서|에게|한테|으로|부터|까지|보다|처럼|마저|조차|라는|라고|이다|였다|입니다){1,3}(?!\\w)"
)

_UP_TO_LAST_ADDRESS_DELIMITER = re.compile(r".*[^!#-;=?-~]", re.DOTALL)
_ADDRESS = re.compile(
    r"""
    (?<![a-z0-9])
    (?: [a-z]{2,10}:// | www\. | [a-z0-9.-]{1,63}\.[a-z]{2,6}/ ) [!#-;=?-~]*   # a URL
    | (?<![a-z0-9._+-]) [a-z0-9._+-]{1,64} @ [a-z0-9-]+ \. [a-z0-9.-]+         # an email address
    """,
    re.VERBOSE,
)
_MARKUP = re.compile(
    r"""
    <(?i:script|style)\b[^<>]*>[^<]*
    | <[A-Za-z][\w:-]*\s[^<>=]*=[^<>]*>   # a tag with attributes
    | </?[a-z][a-z0-9:-]*\s*/?>           # a bare tag, but not a ticker such as <IBM>
    | <!--[^<>]*-->
    """,
    re.VERBOSE,
)
_HYPHENATED_WORDS = re.compile(r"[^\W_]+(?:-[^\W_]+){2,}")
_MAX_FUNCTION_WORD_LETTERS = 3


def starts_word(folded: FoldedText, offset: int) -> bool:
    """Return whether a mention may begin at `offset` of `folded`."""
    return not _INSIDE_WORD.match(folded.text, offset) or offset in folded.word_breaks


def ends_word(folded: FoldedText, offset: int) -> bool:
    """Return whether a mention may end at `offset` of `folded`. Korean particles are written without a space."""
    if not _WORD_CONTINUATION.match(folded.text, offset):
        return True
    return offset in folded.word_breaks or bool(_KOREAN_PARTICLES.match(folded.text, offset))


def is_prose(folded: FoldedText, start: int, end: int) -> bool:
    """Return whether the span of `folded` is not part of a URL, an email address, markup or a hyphenated phrase."""
    if _is_inside_markup(folded.cased, start, end):
        return False
    text = folded.text
    if text[start - 1 : start] in ("", " ") and text[end : end + 1] in ("", " "):
        return True
    search_start = max(start - MAX_ADDRESS_CHARS, 0)
    delimiter = _UP_TO_LAST_ADDRESS_DELIMITER.match(text, search_start, start)
    run_start = delimiter.end() if delimiter else search_start
    run_end = text.find(" ", end, end + MAX_ADDRESS_CHARS)
    if run_end < 0:
        run_end = end + MAX_ADDRESS_CHARS
    if any(_extends_span(address, start, end) for address in _ADDRESS.finditer(text, run_start, run_end)):
        return False
    phrases = _HYPHENATED_WORDS.finditer(folded.cased, run_start, run_end) if "-" in text[run_start:run_end] else ()
    return not any(_extends_span(phrase, start, end) and _is_fixed_phrase(phrase[0]) for phrase in phrases)


def _extends_span(match: re.Match[str], start: int, end: int) -> bool:
    """Return whether `match` contains the span from `start` to `end`, and is longer."""
    return match.start() <= start and end <= match.end() and match.span() != (start, end)


def _is_inside_markup(text: str, start: int, end: int) -> bool:
    tag_start = text.rfind("<", max(start - MAX_ADDRESS_CHARS, 0), start)
    if tag_start < 0:
        return False
    markup = _MARKUP.match(text, tag_start, end + MAX_ADDRESS_CHARS)
    return markup is not None and _extends_span(markup, start, end)


def _is_fixed_phrase(compound: str) -> bool:
    """Return whether `compound` is an idiom such as "state-of-the-art": lower case, joined by a short inner word."""
    inner_words = compound.split("-")[1:-1]
    return compound[1:].islower() and any(len(word) <= _MAX_FUNCTION_WORD_LETTERS for word in inner_words)


def is_case_informative(text: str, start: int, end: int) -> bool:
    """Return whether the letter case of the span of `text` is the writer's choice, and not that of the whole text.

    A lower-case span is uninformative if the text has no capital. An upper-case one is if its neighbours on the same
    line have no lower-case letter, as in a headline.
    """
    mention = text[start:end]
    if mention.islower():
        return not text[max(start - LOWER_CASE_REACH_CHARS, 0) : end + LOWER_CASE_REACH_CHARS].islower()
    if mention.isupper():
        before = text[max(start - UPPER_CASE_REACH_CHARS, 0) : start].rpartition("\n")[2]
        after = text[end : end + UPPER_CASE_REACH_CHARS].partition("\n")[0]
        return not (before + after).isupper()
    return True
