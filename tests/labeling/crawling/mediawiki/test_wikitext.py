"""Extracting paragraphs, links and disambiguation entries from wikitext."""

from hypothesis import given
from hypothesis import strategies as st

from labeling.crawling.mediawiki.wikitext import (
    WikiLine,
    WikiLink,
    extract_disambiguation_entries,
    extract_matching_paragraphs,
    extract_paragraphs,
)

LINK_DELIMITER = "\ue000"  # a private-use character that the module uses internally
MARKUP_FRAGMENTS = [*"[]{}|'*=<>:#\n", "[[", "]]", "{{", "}}", "<ref>", "<br>", "a b c d ", LINK_DELIMITER]


def test_paragraphs_keep_their_links_and_lose_all_other_markup():
    wikitext = """{{Infobox|a=[[Hidden]]}}
[[File:Board.png|thumb|A [[rook]] in a long caption here]]
Two ''[[queen_(chess)#Moves|queen]]s'' ({{IPA|x}}) met &amp; <b>won</b>.<ref>[[Source]]</ref><!-- [[No]] -->
== A heading of several more words ==
* a list item of several words
{| class=x
| a cell of several long words
|}
[[Category:Chess]]"""
    assert extract_paragraphs(wikitext) == [WikiLine("Two queens met & won.", [WikiLink("Queen (chess)", "queens")])]


def test_template_that_contains_a_blank_line_is_not_a_paragraph():
    wikitext = "{{Infobox\n|a=1\n\nthe crane in the box {{x}}\n\n}}\nA [[wikt:crane|crane]] flew<br />over the lake."
    paragraphs = extract_matching_paragraphs(wikitext, lambda text: "crane" in text)
    assert [paragraph.text for paragraph in paragraphs] == ["A crane flew over the lake."]


def test_disambiguation_entries_have_link_targets_and_end_at_see_also():
    wikitext = """* [[Mercury (planet)|Mercury]], a planet
** {{anl|Mercury (element)}}
* none
==See also==
* [[Mars]]"""
    entries = extract_disambiguation_entries(wikitext)
    assert [entry.links[0].target for entry in entries] == ["Mercury (planet)", "Mercury (element)"]


@given(st.lists(st.sampled_from(MARKUP_FRAGMENTS)))
def test_lines_of_arbitrary_markup_contain_no_newline_or_link_delimiter(fragments):
    wikitext = "".join(fragments)
    for line in extract_paragraphs(wikitext) + extract_disambiguation_entries(wikitext):
        assert "\n" not in line.text
        assert LINK_DELIMITER not in line.text
