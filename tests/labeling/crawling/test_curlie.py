"""Importing a Curlie dump, and searching its listings."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labeling.core.exceptions import UserError
from labeling.core.progress import Progress
from labeling.crawling import curlie
from labeling.crawling.curlie import get_current_import, import_dump, search_listings
from labeling.crawling.models import Listing
from tests.support.crawling import write_curlie_dump

pytestmark = pytest.mark.django_db


def search_current_import(*phrase_groups):
    return search_listings(get_current_import(), phrase_groups, limit=10)


def test_only_a_complete_import_replaces_the_previous_one(tmp_path, monkeypatch):
    def interrupt_after_first_new_listing(message, share):
        if Listing.objects.count() > 3:
            raise InterruptedError

    import_dump(write_curlie_dump(tmp_path), Progress())
    new_dump_path = write_curlie_dump(tmp_path, "https://example.net")
    monkeypatch.setattr(curlie, "MAX_BUFFERED_ROWS", 1)
    with pytest.raises(InterruptedError):
        import_dump(new_dump_path, Progress(interrupt_after_first_new_listing))
    assert search_current_import(["the who"]) == ["https://example.org/short"]
    assert Listing.objects.count() == 3

    import_dump(new_dump_path, Progress())
    assert search_current_import(["the who"]) == ["https://example.net/short"]
    assert Listing.objects.count() == 3


@pytest.mark.parametrize(
    "corrupt_content",
    [lambda content: content[:-100], lambda content: b"not an archive", lambda content: bytes(10240)],
    ids=["truncated", "not an archive", "empty archive"],
)
def test_invalid_dump_is_rejected(tmp_path, corrupt_content):
    path = write_curlie_dump(tmp_path)
    path.write_bytes(corrupt_content(path.read_bytes()))
    with pytest.raises(UserError, match="Download the dump"):
        import_dump(path, Progress())
    assert get_current_import() is None


def test_phrases_are_never_interpreted_as_query_syntax(tmp_path):
    import_dump(write_curlie_dump(tmp_path), Progress())

    @given(st.text() | st.text("'\"\\:*&|!()^-aOR \0"))
    def assert_same_result(phrase):
        assert search_current_import(["fans"], [phrase, "news"]) == ["https://example.org/band"]

    assert_same_result()
