"""Importing Senseval samples, keys and answer files."""

import json

import pytest
from django.core.management import CommandError, call_command
from hypothesis import given
from hypothesis import strategies as st

from labeling.core.exceptions import UserError
from labeling.corpus.models import Context
from labeling.formats.readers.senseval import parse_answer_file, read_lexical_sample_rows
from labeling.inventory.models import Term

pytestmark = pytest.mark.django_db

DEFAULT_DOCTYPE = '<!DOCTYPE corpus SYSTEM "lexical-sample.dtd">'


def build_instance(instance_id, context_xml, senses=()):
    """Return an `instance` element with the context `context_xml` and an answer for each of `senses`."""
    answers = "".join(f'<answer instance="{instance_id}" senseid="{sense}"/>' for sense in senses)
    return f'<instance id="{instance_id}">{answers}<context>\n{context_xml}\n</context></instance>'


def build_sample(*instances, item="grey.a", language="english", doctype=DEFAULT_DOCTYPE):
    """Return a lexical-sample file with one `lexelt`, called `item`, that holds `instances`."""
    prolog = f'<?xml version="1.0" encoding="iso-8859-1" ?>\n{doctype}\n'
    return f'{prolog}<corpus lang="{language}"><lexelt item="{item}">{"".join(instances)}</lexelt></corpus>'


@pytest.fixture
def write_file(tmp_path):
    """A function that writes `text` to `file_name` in Windows-1252, and returns the path as a string."""

    def write_text(file_name, text):
        path = tmp_path / file_name
        path.write_bytes(text.encode("cp1252"))
        return str(path)

    return write_text


def test_bnc_entities_and_markup_are_converted_to_plain_text(write_file):
    context_xml = (
        '[p] &bquo;Old&equo; – caf&eacute; &nosuch; R&D\n<head sats="1">Greyer</head>skies <sat id="1">out</sat> [/p]'
    )
    sample = build_sample(build_instance("gray.1", context_xml, senses=["a%1:00::", "U"]))
    call_command("import", "examples", write_file("train", sample))
    context = Context.objects.get()
    assert context.term.name == "grey"
    assert context.text == "“Old” – café R&D Greyer skies out"
    assert context.marked_text.mention == "Greyer"
    assert len(context.meanings) == 2


def test_the_spanish_language_code_and_combined_senses_are_read(write_file):
    training_instance = build_instance("gris.0", "un día <head>gris</head>", senses=["1/2"])
    training_path = write_file("train", build_sample(training_instance, item="gris", language="sp"))
    test_instance = build_instance("gris.0", "otra cosa <head>gris</head>", senses=[""])
    test_path = write_file("test", build_sample(test_instance, item="gris", language="sp"))
    key_path = write_file("key", "gris gris.0 2 \r\n")

    call_command("import", "examples", training_path)
    call_command("import", "examples", test_path, "--split=test", "--key", key_path)
    assert [len(context.meanings) for context in Context.objects.order_by("id")] == [2, 1]
    term = Term.objects.get()
    assert term.language == "es"
    assert term.meanings.count() == 2


def test_entities_are_neither_fetched_nor_expanded(tmp_path):
    (tmp_path / "secret").write_text("classified")
    doctype = (
        f'<!DOCTYPE corpus [<!ENTITY a "lol"><!ENTITY b "&a;&a;&a;"><!ENTITY c SYSTEM "file://{tmp_path}/secret">]>'
    )
    sample = build_sample(build_instance("x.1", "a &b;&c; <head>x</head>"), doctype=doctype)
    [row] = read_lexical_sample_rows(sample)
    assert row.cells["context"] == "a x"


def test_malformed_xml_or_a_key_for_another_file_changes_nothing(write_file):
    malformed_sample = build_sample(build_instance("gray.1", "<head>grey")).replace("\n</context>", "</context>")
    with pytest.raises(CommandError, match="near line 4"):
        call_command("import", "examples", write_file("test", malformed_sample))

    test_path = write_file("test", build_sample(build_instance("gray.1", "grey")))
    with pytest.raises(CommandError, match=r"answers art\.9"):
        call_command("import", "examples", test_path, "--key", write_file("key", "art art.9 x"))
    assert not Term.objects.exists()


def test_imported_answers_get_senseval_partial_credit_beside_the_providers(write_file, capsysbinary):
    def capture_output(*arguments):
        """Run the command `arguments`, and return its standard output."""
        capsysbinary.readouterr()
        call_command(*arguments)
        return capsysbinary.readouterr().out.decode()

    training_sample = build_sample(
        build_instance("gray.0", "a <head>grey</head> boring day", senses=["dull"]),
        build_instance("gray.9", "<head>grey</head> paint", senses=["hue"]),
    )
    test_instances = [build_instance(f"gray.{number}", "<head>grey</head> paint") for number in range(1, 5)]
    test_path = write_file("test", build_sample(*test_instances))
    key_path = write_file("key", "gray gray.1 hue\ngray gray.2 hue U\ngray gray.3 dull\ngray gray.4 hue")
    call_command("import", "examples", write_file("train", training_sample))
    call_command("import", "examples", test_path, "--split=test", "--key", key_path)

    rival_lines = [
        "gray gray.1 hue/3 dull/1",  # earns 0.75
        "gray gray.1 dull",  # ignored, because the first line for an instance counts
        "gray gray.2 hue/9 U nonsense x !! unweighted",  # earns 0.5, because the weights are incomplete
        "gray gray.3 dull",  # earns 1
    ]
    call_command("import", "answers", write_file("rival", "\n".join(rival_lines)))

    call_command("train", "--provider", "naive-bayes")
    own_answers = capture_output("predict", test_path, "--format", "senseval")
    assert own_answers.splitlines()[0] == "grey.a gray.1 hue"
    call_command("import", "answers", write_file("ours", own_answers))

    rows = json.loads(capture_output("evaluate", "--json"))
    results = {row["provider"]: (row["correct"], row["abstained"], row["n"]) for row in rows}
    assert results == {"rival": (0.75 + 0.5 + 1, 1, 4), "naive-bayes": (3, 0, 4), "ours": (3, 0, 4)}


@given(st.text("ab 1/.!\n\r", max_size=40))
def test_an_arbitrary_answer_file_gives_normalized_weights_or_an_error_with_a_line_number(text):
    try:
        for sense_weights in parse_answer_file(text).values():
            assert round(sum(sense_weights.values()), 9) in (0, 1)
    except UserError as error:
        assert str(error).startswith("Line ")


def test_a_sample_marks_the_meanings_of_the_terms_that_it_fills_as_complete(write_file, import_file):
    import_file("examples", "term,context,meaning\nart,modern art,painting\nbar,a wine bar,pub")
    for item in ("art.n", "grey.a"):
        sample = build_sample(build_instance(f"{item}.1", "some <head>word</head>", senses=["1"]), item=item)
        call_command("import", "examples", write_file("train", sample))

    assert dict(Term.objects.values_list("name", "meanings_complete")) == {"art": True, "bar": False, "grey": True}


def test_importing_a_sample_again_does_not_restore_meanings_complete(write_file):
    path = write_file("train", build_sample(build_instance("grey.1", "<head>grey</head> skies", senses=["1"])))
    call_command("import", "examples", path)
    Term.objects.update(meanings_complete=False)

    call_command("import", "examples", path)

    assert not Term.objects.get().meanings_complete
