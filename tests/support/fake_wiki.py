"""A fake of the MediaWiki API with pages about cranes. Its responses have the same structure as MediaWiki 1.39's."""

import random
import re

from labeling.crawling.mediawiki.wikitext import normalize_title

ARTICLE_WORDS = {
    "Crane (bird)": ["marsh", "feathers", "nest", "wings", "flock", "eggs", "wetland", "heron", "beak", "chicks"],
    "Crane (machine)": ["steel", "hoist", "cargo", "tons", "operator", "cable", "dock", "lifting", "tower", "girders"],
}
"""For the article of each meaning, the words that occur in the notes about that meaning."""
NOTES_PER_MEANING = 45
LINKING_NOTES_PER_MEANING = 35
MAX_TITLES_PER_REQUEST = 50
DISAMBIGUATION_PAGE = """'''Crane''' may refer to:
* [[Crane (machine)|Crane]], a machine that lifts heavy loads
* [[Gruidae|Crane]], a tall wading bird
* [[Crane (bird)]]
* [[Crane]], this very page
* [[Crane, Nowhere]], a red link
* [[Crane (surname)]], a family name
* "Crane", a song on [[Some Album]]
== See also ==
* [[Crane fly]]
{{Disambiguation}}"""


def build_crane_pages():
    """Return wikitext by title: a disambiguation page, its articles, and generated notes that mention cranes."""
    pages = {
        "Crane": DISAMBIGUATION_PAGE,
        "Gruidae": "#REDIRECT [[Crane (bird)]]",
        "Crane (bird)": "{{Infobox|x=1}}\nA '''crane''' is a bird of the marsh, with a long beak and wide wings.",
        "Crane (machine)": "A '''crane''' is a steel machine whose hoist and cable lift cargo.",
        "Crane (surname)": "'''Crane''' is a surname in several countries.",
        "Crane fly": "The crane fly is an insect with long legs.",
        "Some Album": "An album with ten songs on it.",
    }
    rng = random.Random(0)
    for article_title, words in ARTICLE_WORDS.items():
        for note_index in range(NOTES_PER_MEANING):
            mention = _format_mention(article_title, note_index)
            template = "Here {} and {} go with {mention} and the {}, {} and {}."
            pages[f"Note {len(pages)}"] = template.format(*rng.sample(words, 5), mention=mention)
    return pages


def _format_mention(article_title, note_index):
    """Return the mention for the note `note_index`: a link to `article_title`, a link to its redirect, or no link."""
    if note_index >= LINKING_NOTES_PER_MEANING:
        return "crane"
    if article_title == "Crane (bird)" and note_index % 2:
        return "[[Gruidae|crane]]s"
    return f"[[{article_title}|crane]]s"


class FakeWiki:
    """A handler function for `run_http_server` that serves `pages`, wikitext by title, through an API at `path`.

    `requests` records every request. The responses in `queued_responses` are sent first, one for each request.
    """

    def __init__(self, pages=None, has_cirrus_search=False, path="/w/api.php"):
        self.pages = pages or build_crane_pages()
        self.has_cirrus_search = has_cirrus_search
        self.path = path
        self.requests = []
        self.queued_responses = []

    def __call__(self, request):
        self.requests.append(request)
        if self.queued_responses:
            return self.queued_responses.pop(0)
        if request.path != self.path:
            return 404, {}, "not found"
        parameters = request.query
        handler_by_module = {
            "siteinfo": self._query_site_info,
            "revisions": self._query_revisions,
            "redirects": self._query_redirects,
            "backlinks": self._query_backlinks,
            "search": self._query_search,
        }
        module_name = parameters.get("meta") or parameters.get("list") or parameters["prop"].split("|")[0]
        return {"batchcomplete": True, "query": handler_by_module[module_name](parameters)}

    def _query_site_info(self, parameters):
        return {
            "general": {"sitename": "Test wiki", "server": "//wiki.example", "articlepath": "/wiki/$1"},
            "extensions": [{"name": "CirrusSearch"}] if self.has_cirrus_search else [],
            "rightsinfo": {"text": "CC0", "url": ""},
        }

    def _query_revisions(self, parameters):
        """Return the pages in `parameters["titles"]`, with the normalizations and redirects that lead to them."""
        requested_titles = parameters["titles"].split("|")
        assert len(requested_titles) <= MAX_TITLES_PER_REQUEST
        normalizations = []
        redirects = []
        final_titles = set()
        for requested_title in requested_titles:
            title = normalize_title(requested_title)
            if title != requested_title:
                normalizations.append({"from": requested_title, "to": title})
            redirect_target = self._get_redirect_target(title)
            if redirect_target:
                redirects.append({"from": title, "to": redirect_target})
            final_titles.add(redirect_target or title)
        pages = [self._build_page_record(title) for title in sorted(final_titles)]
        return {"normalized": normalizations, "redirects": redirects, "pages": pages}

    def _query_redirects(self, parameters):
        titles = [title for title in self.pages if self._get_redirect_target(title) == parameters["titles"]]
        return {"pages": [{"redirects": [{"title": title} for title in titles]}]}

    def _query_backlinks(self, parameters):
        return {"backlinks": self._build_backlink_records(parameters["bltitle"])}

    def _query_search(self, parameters):
        """Return the pages that contain every word of the query. With CirrusSearch, it may start with `linksto:`."""
        query = parameters["srsearch"]
        titles = list(self.pages)
        linksto_match = re.match(r'linksto:"(.*?)"', query)
        if self.has_cirrus_search and linksto_match:
            query = query[linksto_match.end() :]
            titles = self._list_linking_titles(linksto_match[1])
        for word in re.findall(r"\w+", query.lower()):
            titles = [title for title in titles if word in self.pages[title].lower()]
        results = [{"title": title} for title in titles[: int(parameters["srlimit"])]]
        return {"searchinfo": {"totalhits": len(titles), "suggestion": "crone"}, "search": results}

    def _build_page_record(self, title):
        """Return the element of the API's `pages` list for `title`, which need not exist."""
        if title not in self.pages:
            return {"ns": 0, "title": title, "missing": True}
        wikitext = self.pages[title]
        record = {
            "ns": 0,
            "title": title,
            "pageid": list(self.pages).index(title) + 1,
            "length": len(wikitext),
            "revisions": [{"slots": {"main": {"content": wikitext}}}],
        }
        if "{{Disambiguation}}" in wikitext:
            record["pageprops"] = {"disambiguation": ""}
        return record

    def _build_backlink_records(self, target_title):
        """Return a record for each page that links to `target_title`. A redirect's record has its own backlinks."""
        records = []
        for title in self._list_linking_titles(target_title):
            record = {"title": title}
            if self._get_redirect_target(title):
                record |= {"redirect": True, "redirlinks": self._build_backlink_records(title)}
            records.append(record)
        return records

    def _get_redirect_target(self, title):
        """Return the title to which the page `title` redirects, or None."""
        match = re.match(r"#REDIRECT \[\[(.*)\]\]", self.pages.get(title, ""))
        return match[1] if match else None

    def _list_linking_titles(self, target_title):
        link_pattern = re.compile(rf"\[\[{re.escape(target_title)}[|\]]")
        return [title for title, wikitext in self.pages.items() if link_pattern.search(wikitext)]
