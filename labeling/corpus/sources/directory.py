"""The source `directory`: sites listed in Curlie, the successor of the Open Directory."""

from labeling.core.exceptions import UserError
from labeling.core.progress import Progress
from labeling.corpus.sources.crawled import CrawledSource
from labeling.corpus.sources.local import extract_seed_words
from labeling.crawling.curlie import IMPORT_INSTRUCTIONS, get_current_import, search_listings
from labeling.crawling.models import DirectoryImport
from labeling.inventory.models import Term


def _require_directory_import() -> DirectoryImport:
    """Return the current import of the directory. Raises `UserError` if there is none."""
    directory_import = get_current_import()
    if directory_import is None:
        raise UserError(f"The directory has not been imported. {IMPORT_INSTRUCTIONS}")
    return directory_import


class DirectorySource(CrawledSource):
    """Searches the imported Curlie listings, and fetches the sites that match."""

    summary = "Searches your copy of the Curlie web directory, and fetches the sites."

    def check(self) -> str:
        """Return the number of imported sites and the date of the import."""
        directory_import = _require_directory_import()
        return f"Sites to search: {directory_import.site_count:,}, imported on {directory_import.created_at:%Y-%m-%d}."

    def search_urls(self, term: Term, seed_phrase: str | None, limit: int, progress: Progress) -> list[str]:
        """Return the URLs of up to `limit` listings that contain `term` and a word of `seed_phrase`, if given."""
        phrase_groups = [term.mention_finder.forms]
        if seed_phrase is not None:
            phrase_groups.append(extract_seed_words(term, seed_phrase))
        return search_listings(_require_directory_import(), phrase_groups, limit)
