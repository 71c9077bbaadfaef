"""The deployments that the fault tests run on, and the fake web that they crawl."""

import threading
from contextlib import ExitStack, contextmanager

import pytest
from django.core.management.utils import get_random_secret_key

from tests.support import factories
from tests.support.cluster import Deployment, copy_encoder_cache
from tests.support.http_server import run_http_server
from tests.support.services import PostgresServer, RedisServer

RESULTS_PER_MEANING = 20
MAX_BLOCK_SECONDS = 60


class FakeWeb:
    """An HTTP handler that serves a SearXNG search engine, the pages that it finds, and a model hub with no models.

    To stop a crawl halfway, set `block_at_page_count`. The request that brings `fetched_paths` to that length sets the
    event `blocked`, and waits for the event `released`.
    """

    def __init__(self):
        self.url = None
        self.fetched_paths = []
        self.hub_paths = []
        self.block_at_page_count = None
        self.blocked = threading.Event()
        self.released = threading.Event()

    def __call__(self, request):
        if request.path.startswith("/hub"):
            self.hub_paths.append(request.path)
            return 404, {}, "gone"
        if request.path == "/search":
            return self._build_search_results(request.query["q"])
        if request.path == "/robots.txt":
            return 404, {}, "none"
        return self._serve_page(request.path)

    def _build_search_results(self, query):
        """Return the pages of the meanings whose first topic word is in `query` or, if there are none, all pages."""
        matching_names = [name for name, topic_words in factories.TOPIC_WORDS.items() if topic_words[0] in query]
        results = []
        for meaning_name in matching_names or factories.TOPIC_WORDS:
            results += [{"url": f"{self.url}/{meaning_name}/{number}"} for number in range(RESULTS_PER_MEANING)]
        return {"results": results}

    def _serve_page(self, path):
        """Return the response for `path`, which is `/MEANING/NUMBER`: one sentence about that meaning."""
        self.fetched_paths.append(path)
        if len(self.fetched_paths) == self.block_at_page_count:
            self.blocked.set()
            self.released.wait(MAX_BLOCK_SECONDS)
        _, meaning_name, page_number = path.split("/")
        [sentence] = factories.generate_sentences(meaning_name, count=1, seed=page_number)
        return 200, {"Content-Type": "text/plain"}, sentence


@pytest.fixture(scope="package", params=["embedded", "cluster"])
def topology(request):
    return request.param


@pytest.fixture(scope="package")
def fake_web(topology):
    """A running `FakeWeb`, new for each topology."""
    handler = FakeWeb()
    with run_http_server(handler) as url:
        handler.url = url
        yield handler


@pytest.fixture(scope="package")
def create_deployment(topology, fake_web, tmp_path_factory):
    """A context manager that starts the topology's services and yields a `Deployment` that is not started yet.

    Its machines have the encoder in their cache, but their model hub no longer has it.
    """
    cache_directory = copy_encoder_cache(tmp_path_factory.mktemp("cache"))
    environment = {
        "DJANGO_SETTINGS_MODULE": "tests.faults.settings",
        "CLEARSENSE_CACHE": str(cache_directory),
        "HF_ENDPOINT": f"{fake_web.url}/hub",
        "HF_HOME": str(cache_directory / "hub"),
        "CLEARSENSE_CONTACT": "ops@example.org",
        "CLEARSENSE_SEARXNG_URL": fake_web.url,
        "CLEARSENSE_WIKIPEDIA_URL": fake_web.url,
        "CLEARSENSE_ALLOW_HOSTS": fake_web.url.removeprefix("http://"),
    }

    @contextmanager
    def create_with_services():
        with ExitStack() as services:
            postgres = None
            redis = None
            if topology == "cluster":
                postgres = services.enter_context(PostgresServer())
                redis = services.enter_context(RedisServer())
            yield Deployment(tmp_path_factory.mktemp(topology), environment, postgres, redis)

    return create_with_services


@pytest.fixture(scope="package")
def deployment(create_deployment):
    """A running deployment. The tests share it, so each one also runs on the state that earlier faults left."""
    with create_deployment() as shared_deployment, shared_deployment:
        # One generated key in 50 begins with "$", which must not be read as the name of an environment variable.
        (shared_deployment.data_directory / "secret-key").write_text(f"${get_random_secret_key()}")
        shared_deployment.start()
        yield shared_deployment
