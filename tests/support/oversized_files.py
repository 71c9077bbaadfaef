"""Builders of files that are too large, too deeply nested or too highly compressed, for the tests of limits."""

import io
import tarfile
import zipfile
import zlib

from xlsxwriter import Workbook

from labeling.core.limits import MEGABYTE

SHEET_MEMBER_NAME = "xl/worksheets/sheet1.xml"
_SHARED_STRINGS_MEMBER_NAME = "xl/sharedStrings.xml"
_SPREADSHEET_NAMESPACE = b'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
_HEADER_ROW = b'<row><c t="s"><v>0</v></c><c t="s"><v>1</v></c></row>'  # the shared strings "term" and "context"


def build_zip(members, compression_level):
    """Return a ZIP archive. `members` maps each name to a list of byte strings, which are concatenated.

    At `compression_level` 0 the members are stored, so the file passes the limit on the compression ratio.
    """
    buffer = io.BytesIO()
    compression = zipfile.ZIP_DEFLATED if compression_level else zipfile.ZIP_STORED
    with zipfile.ZipFile(buffer, "w", compression, compresslevel=compression_level) as archive:
        for name, chunks in members.items():
            with archive.open(name, "w") as member:
                member.writelines(chunks)
    return buffer.getvalue()


def understate_member_size(archive_content, member_name, declared_size, checksum_size=None):
    """Return the ZIP archive `archive_content`, changed to declare that `member_name` has `declared_size` bytes.

    The member's checksum is that of its first `checksum_size` bytes, by default `declared_size`.
    """
    buffer = io.BytesIO(archive_content)
    with zipfile.ZipFile(buffer, "a") as archive:
        checksummed_bytes = archive.open(member_name).read(checksum_size or declared_size)
        member = archive.getinfo(member_name)
        member.file_size = declared_size
        member.CRC = zlib.crc32(checksummed_bytes)
        archive.comment = b"rewritten"  # makes zipfile write the central directory again
    return buffer.getvalue()


def build_tar_gz(member_name, content, member_type=tarfile.REGTYPE):
    """Return a gzipped tar archive with one member."""
    member = tarfile.TarInfo(member_name)
    member.size = len(content)
    member.type = member_type
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def build_workbook(rows=b"", shared_strings=b"", prolog=b"", extra_members=None, compression_level=0):
    """Return an XLSX file with the columns `term` and `context`, whose sheet declares the largest possible size.

    `rows` and `shared_strings` are XML that follows the header's, and `prolog` precedes the sheet's root element.
    `extra_members` maps the names of further members to their contents.
    """
    template_buffer = io.BytesIO()
    with Workbook(template_buffer) as workbook:
        workbook.add_worksheet().write(0, 0, "term")
    with zipfile.ZipFile(template_buffer) as template:
        members = {name: [template.read(name)] for name in template.namelist()}

    sheet_start = b'<worksheet %s><dimension ref="A1:XFD1048576"/><sheetData>' % _SPREADSHEET_NAMESPACE
    members[SHEET_MEMBER_NAME] = [prolog, sheet_start, _HEADER_ROW, rows, b"</sheetData></worksheet>"]
    strings_start = b"<sst %s><si><t>term</t></si><si><t>context</t></si>" % _SPREADSHEET_NAMESPACE
    members[_SHARED_STRINGS_MEMBER_NAME] = [strings_start, shared_strings, b"</sst>"]
    for name, content in (extra_members or {}).items():
        members[name] = [content]
    return build_zip(members, compression_level)


def build_highly_compressed_workbook():
    """Return a small XLSX file whose sheet expands to 20 MB."""
    return build_workbook(rows=b" " * 20 * MEGABYTE, compression_level=9)


def build_senseval_file(context_xml):
    """Return a Senseval file with one instance, whose context is `context_xml`."""
    return (
        b'<corpus><lexelt item="a.n"><instance id="1"><context>%s</context></instance></lexelt></corpus>' % context_xml
    )


def build_exponential_doctype():
    """Return an XML doctype whose entity `e10` expands to 10^10 words (the "billion laughs" pattern)."""
    entities = [b'<!ENTITY e0 "ha">']
    for level in range(1, 11):
        reference_to_previous = b"&e%d;" % (level - 1)
        entities.append(b'<!ENTITY e%d "%s">' % (level, reference_to_previous * 10))
    return b"<!DOCTYPE a [%s]>" % b"".join(entities)


def build_deep_json(depth):
    """Return a JSON example whose meaning is `depth` nested arrays."""
    return b'{"term": "a", "context": "a", "meaning": %s}' % (b"[" * depth + b"]" * depth)


def build_wide_json():
    """Return a JSON example whose context is an array of five million empty arrays."""
    return b'{"term": "a", "context": [%s[]]}' % (b"[]," * 5 * MEGABYTE)
