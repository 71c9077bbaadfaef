"""The limit on nested and unclosed markup, which would take minutes to parse."""

import pytest

from labeling.crawling.mediawiki.wikitext import extract_matching_paragraphs, extract_paragraphs


@pytest.mark.parametrize(
    "source",
    [
        pytest.param("{{a|" * 50_000 + "}}" * 50_000, id="nested templates"),
        pytest.param("<b>a " * 50_000, id="unclosed tags"),
        pytest.param("<ref>a " * 50_000, id="unclosed references"),
    ],
)
def test_wikitext_beyond_the_nesting_limit_is_skipped_and_logged(source, caplog):
    assert extract_matching_paragraphs(source, bool) == []
    assert extract_paragraphs(source) == []
    assert "more than the limit of 500" in caplog.text
