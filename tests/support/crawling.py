"""Sample pages, a sample Curlie dump, and a shortcut for crawling, for the tests of the crawler and its sources."""

import io
import tarfile

from labeling.core.progress import Progress
from labeling.crawling.crawler import crawl_urls

HTML_HEADERS = {"Content-Type": "text/html"}
PLAIN_TEXT_HEADERS = {"Content-Type": "text/plain"}
SENTENCE = "La grúa levantó el acero sobre el puerto de España durante toda la mañana."
ARTICLE_HTML = f"""<html><head><title>Grúas</title><link rel="license" href="https://example.org/by/4.0"></head>
<body><nav><a href="/">Menu</a></nav><article><p>{SENTENCE * 5}</p></article></body></html>"""
ARTICLE_RESPONSE = (200, HTML_HEADERS, ARTICLE_HTML)


def fetch_pages(*urls, progress=None):
    """Crawl `urls`, and return their pages in the same order."""
    page_by_url = {}
    crawl_urls(urls, progress or Progress(), on_page=page_by_url.__setitem__)
    return [page_by_url[url] for url in urls]


def write_curlie_dump(directory, base_url="https://example.org"):
    """Write a small Curlie dump into `directory`, and return its path.

    It has three importable sites under `base_url`: /band, /chess and /short. The other rows are malformed or Adult.
    """
    site_rows = [
        f'{base_url}/band\t"Queen Fans\tNews.\t1',
        f"{base_url}/chess\tQueens\tAgainst pawns.\t2",
        f"{base_url}/short\tThe Who",
        "",
        "junk",
        f"{base_url}/hidden\tQueen\tTours.\t3",
    ]
    category_rows = ["1\tTop/Arts/Music/World_Tours\t12\t\t\t", "2\tGames/Chess", "3\tAdult/Arts"]
    rows_by_file_name = {
        "rdf-Arts-c.tsv": site_rows,
        "rdf-Arts-s.tsv": category_rows,
        "rdf-Adult-c.tsv": [f"{base_url}/adult\tQueen\tTours.\t9"],
    }
    path = directory / "curlie-rdf-all.tar.gz"
    with tarfile.open(path, "w:gz") as archive:
        for file_name, rows in rows_by_file_name.items():
            content = "".join(f"{row}\n" for row in rows).encode()
            member = tarfile.TarInfo(f"curlie-rdf/{file_name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path
