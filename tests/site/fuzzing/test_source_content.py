"""Malformed content from document sources: wikitext, and dumps of the Curlie directory."""

import io
import tarfile
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from labeling.core.exceptions import UserError
from labeling.core.progress import Progress
from labeling.crawling.curlie import import_dump
from labeling.crawling.mediawiki.wikitext import (
    extract_disambiguation_entries,
    extract_matching_paragraphs,
    extract_paragraphs,
)
from tests.support.fuzzing import corrupt_bytes, generate_text

TEMPLATE_AND_LINK_FRAGMENTS = ["{{", "}}", "[[", "]]", "{|", "|}", "|", "=", "anl|", "1=", "File:", "[http://a "]
TAG_FRAGMENTS = ["<ref>", "</ref>", "<br>", "<b>", "</b>", "<!--", "-->"]
TEXT_FRAGMENTS = ["\n", "* ", "&#0;", "&#xD800;", "&#99999999;", "'''", "\ue000", "one two three four "]
DUMP_FRAGMENTS = ["http://", "\t", "\n", "\r", "\0", "1", "Adult"]


def build_dump(text, mode="w:gz"):
    """Return a tar archive, written in `mode`, that has `text` as both its table of sites and that of categories."""
    content = text.encode()
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for member_name in ("rdf-Arts-c.tsv", "rdf-Arts-s.tsv"):
            member = tarfile.TarInfo(member_name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


@given(generate_text(TEMPLATE_AND_LINK_FRAGMENTS + TAG_FRAGMENTS + TEXT_FRAGMENTS))
def test_any_wikitext_gives_encodable_lines_without_null_characters(source):
    lines = [
        *extract_paragraphs(source),
        *extract_matching_paragraphs(source, bool),
        *extract_disambiguation_entries(source),
    ]
    for line in lines:
        assert b"\0" not in repr(line).encode() + line.text.encode()


def test_a_directory_dump_is_imported_or_raises_a_user_error(db, tmp_path):
    dump_path = tmp_path / "dump"
    valid_text = "http://a.example\tA\tB\t1\n" * 9
    corrupted_dumps = st.one_of([corrupt_bytes(build_dump(valid_text, mode)) for mode in ("w:gz", "w:xz", "w")])

    @given(generate_text(DUMP_FRAGMENTS).map(build_dump) | corrupted_dumps)
    def check_dump(content):
        dump_path.write_bytes(content)
        with suppress(UserError):
            assert import_dump(dump_path, Progress()).startswith("Sites")

    check_dump()
