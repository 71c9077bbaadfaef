"""Commands and loaders reject files that are too large, too deep or too highly compressed, in bounded memory.

The cases are generators, so that only one large file is in memory at a time.
"""

import gzip
import json
import subprocess
import sys
import tarfile

from labeling.core.limits import MEGABYTE as MB
from tests.support.oversized_files import (
    SHEET_MEMBER_NAME,
    build_deep_json,
    build_exponential_doctype,
    build_highly_compressed_workbook,
    build_senseval_file,
    build_tar_gz,
    build_wide_json,
    build_workbook,
    build_zip,
    understate_member_size,
)

IMPORT_EXAMPLES = ["import", "examples"]
PREDICT = ["predict", "--processes=1"]


def generate_example_files():
    """Yield a part of the expected error message and the content of each file that `import examples` must reject."""
    # JSON
    yield "100 levels", build_deep_json(100_000)
    yield "100 levels", build_deep_json(500)
    yield "100 levels", b"[%s]" % build_deep_json(100_000)
    yield "1,000,000 values", build_wide_json()
    yield "16 MB", b'{"term": "%s"}' % (b"a" * 20 * MB)
    yield "16,384 columns", json.dumps(dict.fromkeys(range(100_000), 1)).encode()
    yield "2,000,000 rows", b"[%s{}]" % (b"{}," * 15 * MB)

    # CSV and TSV
    yield "2,000,000 rows", b"term,context\n" + b"a,a\n" * 10 * MB
    yield "16,384 columns", b"term,context" + b"," * 5 * MB
    yield "16 MB", b"term,context\n" + b"ab," * 6 * MB
    yield "16 MB", b"term\tcontext\n" + b'"a"\t' * 5 * MB
    yield "16 MB", b'term,context\na,"' + (b"a" * 99 + b"\n") * 200_000

    # Senseval XML
    yield "100 levels", build_senseval_file(b"<a>" * 100_000 + b"</a>" * 100_000)
    yield "1,000,000 elements", build_senseval_file(b"<a/>" * 10 * MB)
    yield "1,000,000 entities", build_senseval_file(b"&" * 40 * MB)
    yield "context is empty", build_exponential_doctype() + build_senseval_file(b"&e10;")

    # XLSX
    yield "300 times", build_highly_compressed_workbook()
    yield "300 times", build_workbook(shared_strings=b"<si><t>a</t></si>" * MB, compression_level=9)
    yield "256 MB", build_zip({SHEET_MEMBER_NAME: [bytes(MB)] * 257}, compression_level=1)
    padded_workbook = build_workbook(
        rows=b'<row><c t="s"><v>0</v></c></row>', extra_members={"xl/padding.xml": b" " * 3 * MB}, compression_level=1
    )
    yield "not a readable", understate_member_size(padded_workbook, "xl/padding.xml", 10)
    yield "not a readable", understate_member_size(padded_workbook, "xl/padding.xml", 10, checksum_size=11)
    yield "defines entities", build_workbook(prolog=build_exponential_doctype())
    yield "100 levels", build_workbook(rows=b"<a>" * 100_000)
    yield "1,000,000 elements", build_workbook(rows=b"<row>%s</row>" % (b"<c/>" * 5 * MB))
    styles = b"<styleSheet>%s</styleSheet>" % (b"<xf/>" * 5 * MB)
    yield "1,000,000 elements", build_workbook(extra_members={"xl/styles.xml": styles})
    yield "2,000,000 rows", build_workbook(rows=b'<row r="999999999"><c><v>1</v></c></row>')
    yield "30,000,000 cells", build_workbook(rows=b'<row><c r="XFD1"/></row>' * 100_000)

    # An unsupported format
    yield "cannot be read", gzip.compress(bytes(20 * MB))


def build_manifest_archive(content, compression_level=0):
    return build_zip({"manifest.json": [content]}, compression_level)


def generate_cases():
    """Yield a part of the expected error message, a command, and the suffix and content of the file to give it."""
    for expected_message, content in generate_example_files():
        yield expected_message, IMPORT_EXAMPLES, ".csv", content

    yield "100,000 characters", ["import", "terms"], ".csv", b"term,meaning,seeds\na,b," + b"ab;" * MB

    yield "2,000,000", ["import", "documents"], ".csv", b"text\n" + b"a" * 3 * MB
    yield "16 MB", ["import", "documents"], ".html", b"a" * 17 * MB
    yield "200,000 tags", ["import", "documents"], ".html", b"<html>" + b"<div>" * MB
    attributes = b" ".join(b"a%d=1" % number for number in range(500_000))
    yield "10,000 attributes", ["import", "documents"], ".html", b"<html><p %s>" % attributes

    yield "10,000 characters", ["import", "answers"], ".txt", b"ab " * 5 * MB
    yield "2,000,000 rows", ["import", "answers"], ".txt", b"\n" * 40 * MB

    yield "300 times", ["import", "directory"], ".tar.gz", build_tar_gz("rdf-Arts-c.tsv", b"\n" * 20 * MB)
    yield "1 MB", ["import", "directory"], ".tar.gz", build_tar_gz("a", b"a" * 20 * MB, tarfile.GNUTYPE_LONGNAME)

    yield "300 times", ["import", "wordnet"], ".xml.gz", gzip.compress(bytes(20 * MB))
    xml_declaration = b'<?xml version="1.0" encoding="UTF-8"?>\n'
    yield "as a WordNet", ["import", "wordnet"], ".xml", xml_declaration + build_exponential_doctype()

    yield "100 levels", PREDICT, ".jsonl", build_deep_json(100_000)
    yield "1,000,000 values", PREDICT, ".jsonl", build_wide_json()
    yield "16 MB", PREDICT, ".jsonl", b"{" * 40 * MB
    yield "300 times", PREDICT, ".xlsx", build_highly_compressed_workbook()
    long_string = b"<si><t>%s</t></si>" % (b"a" * MB)
    rows_with_long_string = b'<row><c t="s"><v>0</v></c><c t="s"><v>2</v></c></row>' * 100_000
    yield "256 MB", PREDICT, ".xlsx", build_workbook(rows=rows_with_long_string, shared_strings=long_string)

    yield "300 times", ["restore"], ".zip", build_manifest_archive(b" " * 20 * MB, compression_level=9)
    huge_manifest_archive = build_zip({"manifest.json": [b" " * MB] * 600}, compression_level=1)
    yield "damaged", ["restore"], ".zip", understate_member_size(huge_manifest_archive, "manifest.json", 10)
    yield "16 MB", ["restore"], ".zip", build_manifest_archive(b" " * 20 * MB)
    yield "damaged", ["restore"], ".zip", build_manifest_archive(build_deep_json(2_000_000))

    yield "damaged", ["load-bundle"], ".zip", build_manifest_archive(b" " * 20 * MB, compression_level=9)
    yield "damaged", ["load-bundle"], ".zip", build_manifest_archive(build_deep_json(100_000))
    yield "64 MB", ["load-bundle"], ".zip", build_manifest_archive(b" " * 65 * MB)
    yield "1,024 MB", ["load-model"], ".npz", build_zip({"manifest.npy": [bytes(MB)] * 1025}, compression_level=1)


def write_oversized_files(directory):
    """Write the files of all cases to `directory`. Return each case's expected message and its complete command."""
    sparse_path = directory / "sparse.csv"
    with sparse_path.open("wb") as sparse_file:
        sparse_file.truncate(50_000 * MB)
    cases = [
        ("256 MB", [*IMPORT_EXAMPLES, sparse_path]),
        ("256 MB", ["import", "answers", sparse_path]),
        ("256 MB", [*PREDICT, sparse_path]),
        ("2048 MB", ["import", "wordnet", sparse_path]),
        ("damaged", ["restore", sparse_path]),
    ]
    for index, (expected_message, command, suffix, content) in enumerate(generate_cases()):
        path = directory / f"file-{index}{suffix}"
        path.write_bytes(content)
        cases.append((expected_message, [*command, path]))
    return cases


def test_commands_reject_oversized_files_within_a_memory_limit_and_change_nothing(installation, tmp_path):
    input_directory = tmp_path / "inputs"
    input_directory.mkdir()
    terms_path = input_directory / "terms.csv"
    terms_path.write_text("term,meaning\nqueen,Band\n")
    export_path = tmp_path / "terms.jsonl"
    cases = [
        ("accepted", ["import", "terms", terms_path]),
        *write_oversized_files(input_directory),
        ("accepted", ["export", "terms", export_path]),
    ]

    process = subprocess.run(
        [sys.executable, "-m", "tests.support.memory_limit"],
        env=installation.env,
        input=json.dumps([command for _, command in cases], default=str),
        capture_output=True,
        text=True,
    )
    for path in input_directory.iterdir():  # pytest keeps `tmp_path`, and these files are large
        path.unlink()
    assert process.returncode == 0, process.stderr

    messages = json.loads(process.stderr.splitlines()[-1])
    mismatches = [
        (command, expected_message, message)
        for (expected_message, command), message in zip(cases, messages, strict=True)
        if expected_message not in message
    ]
    assert mismatches == []
    assert [json.loads(line)["term"] for line in export_path.read_text().splitlines()] == ["queen"]
