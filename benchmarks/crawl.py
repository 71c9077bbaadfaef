"""The crawler against a sequential loop, on many local hosts that answer in 100 ms: python -m benchmarks.crawl"""

import argparse
import asyncio
import multiprocessing
import random
import socket
import time

import requests
from django.conf import settings
from w3lib.encoding import html_to_unicode

from benchmarks.harness import print_table, reset_database
from labeling.core.progress import Progress
from labeling.crawling.crawler import crawl_urls
from labeling.crawling.extraction import extract_content
from labeling.crawling.models import Page, RobotsFile

RESPONSE_DELAY_SECONDS = 0.1
CRAWLER_RUN_COUNT = 3
ROBOTS_TXT = "User-agent: *\nDisallow: /private"
WORDS = [
    "the",
    "crane",
    "lifts",
    "steel",
    "over",
    "a",
    "marsh",
    "where",
    "birds",
    "wade",
    "and",
    "nest",
    "in",
    "spring",
]


def generate_page(seed: str) -> str:
    """Return an HTML page of about 6 kB, with a menu and an article of random words that `seed` determines."""
    rng = random.Random(seed)
    paragraphs = "".join(f"<p>{' '.join(rng.choices(WORDS, k=100))}.</p>" for _ in range(10))
    menu = "".join(f'<a href="/{word}">{word}</a>' for word in WORDS)
    return (
        f"<html><head><title>Cranes</title></head><body><nav>{menu}</nav><article>{paragraphs}</article></body></html>"
    )


async def handle_request(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Answer one HTTP request after `RESPONSE_DELAY_SECONDS`, with `ROBOTS_TXT` or a generated page."""
    request = (await reader.readuntil(b"\r\n\r\n")).decode()
    await asyncio.sleep(RESPONSE_DELAY_SECONDS)
    if "/robots.txt" in request:
        content_type = "text/plain"
        body = ROBOTS_TXT
    else:
        content_type = "text/html"
        body = generate_page(request)
    headers = f"HTTP/1.0 200 OK\r\nContent-Type: {content_type}\r\nContent-Length: {len(body)}\r\n\r\n"
    writer.write((headers + body).encode())
    writer.close()


def run_servers(listeners: list[socket.socket]) -> None:
    """Serve HTTP on each of `listeners` until the process ends."""

    async def serve_forever() -> None:
        servers = [await asyncio.start_server(handle_request, sock=listener) for listener in listeners]
        await asyncio.gather(*(server.serve_forever() for server in servers))

    asyncio.run(serve_forever())


def start_hosts(host_count: int) -> list[str]:
    """Start `host_count` local HTTP servers in a child process, and return their addresses."""
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(host_count)]
    multiprocessing.get_context("fork").Process(target=run_servers, args=[listeners], daemon=True).start()
    return [f"127.0.0.1:{listener.getsockname()[1]}" for listener in listeners]


def fetch_sequentially(hosts: list[str], urls: list[str]) -> int:
    """Fetch and extract `urls` one by one, and return how many gave text.

    This baseline sends the crawler's requests, but validates no URL, keeps no delay and stores nothing.
    """
    session = requests.Session()
    session.trust_env = False
    for host in hosts:
        session.get(f"http://{host}/robots.txt")
    page_count = 0
    for url in urls:
        response = session.get(url)
        _, html = html_to_unicode(response.headers["Content-Type"], response.content)
        if extract_content(html).text:
            page_count += 1
    return page_count


def fetch_with_crawler(hosts: list[str], urls: list[str]) -> int:
    """Crawl `urls` with empty caches, and return how many gave text. The crawler finds the `hosts` by itself."""
    Page.objects.all().delete()
    RobotsFile.objects.all().delete()
    pages: list[Page] = []
    crawl_urls(urls, Progress(), lambda url, page: pages.append(page))
    return sum(bool(page.text) for page in pages)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=64)
    parser.add_argument("--pages", type=int, default=3, help="for each host")
    options = parser.parse_args()

    hosts = start_hosts(options.hosts)
    urls = [f"http://{host}/{number}" for host in hosts for number in range(options.pages)]
    settings.CONTACT = "benchmark@example.org"
    settings.FETCHABLE_PRIVATE_HOSTS = hosts
    reset_database()
    extract_content(generate_page("warm up"))

    runs = [("sequential", fetch_sequentially)] + [("concurrent", fetch_with_crawler)] * CRAWLER_RUN_COUNT
    rows = []
    sequential_seconds = 0.0
    for name, fetch_pages in runs:
        wall_start = time.perf_counter()
        cpu_start = time.process_time()
        page_count = fetch_pages(hosts, urls)
        wall_seconds = time.perf_counter() - wall_start
        cpu_seconds = time.process_time() - cpu_start
        if fetch_pages is fetch_sequentially:
            sequential_seconds = wall_seconds
        speedup = sequential_seconds / wall_seconds
        rows.append([name, page_count, f"{wall_seconds:.2f}", f"{cpu_seconds:.2f}", f"{speedup:.1f}"])
    header = ["Loop", "Pages read", "Seconds", "Processor seconds", "Times as fast"]
    print_table(f"{len(urls)} pages and the robots.txt of {len(hosts)} hosts", header, rows)


if __name__ == "__main__":
    main()
