"""Installing WordNet lexicons with the library `wn`, and proposing meanings from their senses."""

import gzip
import lzma
import threading
import zlib
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from django.conf import settings

from labeling.core.exceptions import UserError
from labeling.core.limits import MEGABYTE, check_compression_ratio, check_file_size
from labeling.core.progress import Progress
from labeling.discovery.proposers.base import MeaningProposal
from labeling.inventory.models import Term
from providers.text.tokenization import normalize_name

if TYPE_CHECKING:
    from wn import Synset

WORDNET_DIRECTORY = settings.DATA_DIRECTORY / "wordnet"
MAX_LEXICON_BYTES = 2048 * MEGABYTE
_DEFINITION_WORDS_PER_NAME = 4
_EXAMPLES_PER_SENSE = 2

_query_lock = threading.Lock()  # all threads share the one SQLite connection of `wn`


def install_wordnet(path_or_id: Path, progress: Progress) -> str:
    """Install a lexicon, and return a summary. `path_or_id` is a WN-LMF file, or else the id of one to download."""
    progress.report(f"Installing {path_or_id}")
    if path_or_id.is_file():
        _check_lexicon_size(path_or_id)
    wn = _import_wn()
    try:
        if path_or_id.exists():
            wn.add(str(path_or_id), progress_handler=None)
        else:
            wn.download(str(path_or_id), progress_handler=None)
    except wn.Error as error:
        raise UserError(f"{path_or_id} could not be installed as a WordNet: {error}") from error
    except (AssertionError, KeyError, ValueError, zlib.error) as error:  # `wn` validates a lexicon with assertions
        raise UserError(f"{path_or_id} is damaged or is not a complete WN-LMF file. Download it again.") from error
    return "Installed: " + ", ".join(f"{lexicon.label} ({lexicon.language})" for lexicon in wn.lexicons())


def propose_from_wordnet(term: Term) -> list[MeaningProposal]:
    """Return a proposal for each noun sense of `term` in the installed lexicons of its language, commonest first."""
    if not WORDNET_DIRECTORY.exists():
        return []
    proposals = []
    with _query_lock:
        wn = _import_wn()
        for lexicon in wn.lexicons(lang=term.language):
            for synset in wn.Wordnet(lexicon.specifier()).synsets(term.name, pos="n"):
                if definition := _find_definition(synset):
                    proposals.append(_build_proposal(term, synset, definition))
    return proposals


def _import_wn() -> ModuleType:
    """Import and return the module `wn`, configured to keep its database in `WORDNET_DIRECTORY`."""
    import wn  # deferred, because it is slow to import

    WORDNET_DIRECTORY.mkdir(exist_ok=True)
    wn.config.data_directory = WORDNET_DIRECTORY
    wn.config.allow_multithreading = True
    return wn


def _check_lexicon_size(path: Path) -> None:
    """Raise `TooLargeError` if the file at `path` is too large, as it is or decompressed.

    `wn` has no such limit: it decompresses a file to disk and then reads all of it into memory.
    """
    compressed_bytes = path.stat().st_size
    check_file_size(compressed_bytes, MAX_LEXICON_BYTES)
    for open_compressed in (gzip.open, lzma.open):
        # These errors mean that the file has another format or is corrupt, which `wn` will report.
        with suppress(OSError, EOFError, zlib.error, lzma.LZMAError), open_compressed(path) as file:
            while file.read(MEGABYTE):
                check_compression_ratio(file.tell(), compressed_bytes)
                check_file_size(file.tell(), MAX_LEXICON_BYTES)


def _find_definition(synset: Synset) -> str:
    """Return the definition of `synset` or, since some lexicons have none, of its English translation, or ""."""
    if definition := synset.definition():
        return definition
    if _import_wn().lexicons(lang="en"):
        for translation in synset.translate(lang="en"):
            if definition := translation.definition():
                return definition
    return ""


def _build_proposal(term: Term, synset: Synset, definition: str) -> MeaningProposal:
    """Build the proposal for `synset`, named after its first synonym or hypernym, or else after its `definition`."""
    related_lemmas = []
    for related_synset in [synset, *synset.hypernyms()]:
        related_lemmas += [lemma for lemma in related_synset.lemmas() if normalize_name(lemma) != term.key]
    definition_start = " ".join(definition.split()[:_DEFINITION_WORDS_PER_NAME])
    qualifier = related_lemmas[0] if related_lemmas else definition_start
    return MeaningProposal(
        name=f"{term} ({qualifier})",
        description=definition,
        related_text=" ".join(related_lemmas),
        origins=["WordNet"],
        examples=synset.examples()[:_EXAMPLES_PER_SENSE],
    )
