"""Hypothesis strategies for malformed files. They start from valid input, so that parsers pass their first checks."""

import json

from hypothesis import strategies as st

MEANINGFUL_STRINGS = [
    "queen",
    "Band",
    "the queen",
    "🚀 queen",
    "other",
    "yes",
    "test",
    "ruling",
    "gold",
    "en",
    "labels",
    "choices",
]
"""Values that some column or key accepts."""
EDGE_CASE_STRINGS = [
    "",
    " ",
    "\0",
    "\u0301",
    "İ",
    "²",
    "-1",
    "5",
    "1e999",
    "9" * 5000,
    '["a", 1]',
    '["' + "[" * 5000,
    "{term}",
    "{",
    "0001-01-01T00:00+23:00",
    "2026-01-31",
    "http://[",
    "'",
    "%",
]
EDGE_CASE_SCALARS = [None, True, 0, 4, 9, -1, 2.5, 1e308, 2**63, 10**400]

STRINGS = st.sampled_from(MEANINGFUL_STRINGS + EDGE_CASE_STRINGS)
JSON_SCALARS = STRINGS | st.text(max_size=4) | st.sampled_from(EDGE_CASE_SCALARS)
JSON_VALUES = JSON_SCALARS | st.lists(JSON_SCALARS, max_size=2) | st.dictionaries(STRINGS, JSON_SCALARS, max_size=2)


def generate_text(fragments):
    """Return a strategy for strings that concatenate `fragments` and random characters in any order."""
    return st.lists(st.sampled_from(fragments) | st.text(max_size=2), max_size=25).map("".join)


def _list_json_slots(value):
    """Yield the container and the key or index of every value that is nested in the JSON `value`, at any depth."""
    if isinstance(value, dict):
        keys = list(value)
    elif isinstance(value, list):
        keys = range(len(value))
    else:
        return
    for key in keys:
        yield value, key
        yield from _list_json_slots(value[key])


@st.composite
def mutate_json(draw, valid_value, optional_keys=()):
    """Generate a copy of `valid_value` with one or two nested values replaced or removed, or `optional_keys` added."""
    root = json.loads(json.dumps(valid_value))
    mutation_count = draw(st.integers(1, 2))
    for _ in range(mutation_count):
        slots = list(_list_json_slots(root))
        if not slots:
            break
        container, key = slots[draw(st.integers(0, len(slots) - 1))]
        is_removal = draw(st.integers(0, 4)) == 4  # one time in five
        if is_removal:
            del container[key]
            continue
        if container is root:
            key = draw(st.sampled_from([key, *optional_keys]))
        container[key] = draw(JSON_VALUES)
    return root


@st.composite
def corrupt_bytes(draw, valid_content):
    """Generate a copy of `valid_content` with one to three bytes overwritten."""
    content = bytearray(valid_content)
    last_index = len(content) - 1
    # An archive's headers are in its first 200 and its last 600 bytes, so those are chosen more often.
    header_indices = st.integers(-min(600, len(content)), min(200, last_index))
    for _ in range(draw(st.integers(1, 3))):
        index = draw(header_indices | st.integers(0, last_index))
        content[index] = draw(st.integers(0, 255))
    return bytes(content)
