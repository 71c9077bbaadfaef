"""Fixtures that every test may use."""

import os
import random
import shutil

import pytest
from django.test import Client
from hypothesis import settings
from playwright.sync_api import sync_playwright
from rest_framework.test import APIClient

from labeling.accounts.cache import process_cache
from labeling.accounts.models import Role, SiteSettings, Token, User
from labeling.serving.model_cache import load_model
from tests.support import factories
from tests.support.fake_wiki import FakeWiki
from tests.support.http_server import run_http_server
from tests.support.installation import Installation
from tests.support.jobs import run_job_inline
from tests.support.services import require_dependency

pytest_plugins = ["tests.support.markers"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _clear_process_caches():
    process_cache.force_revision_check()
    process_cache.values.clear()
    process_cache.stale_values.clear()
    load_model.cache_clear()


@pytest.fixture(autouse=True)
def _seed_random():
    """Make the order of the editors' queue, and its gold contexts, the same in every run."""
    random.seed(0)


def _create_user(username, role):
    return User.objects.create_user(username, password=factories.PASSWORD, role=role)


@pytest.fixture
def admin(db):
    return _create_user("admin", Role.ADMIN)


@pytest.fixture
def editor(db):
    return _create_user("editor", Role.EDITOR)


@pytest.fixture
def second_editor(db):
    return _create_user("second-editor", Role.EDITOR)


@pytest.fixture
def client_user(db):
    """A user with the role of a program that calls the API."""
    return _create_user("program", Role.CLIENT)


@pytest.fixture
def admin_client(admin):
    """A Django test client that is logged in as `admin`."""
    client = Client()
    client.force_login(admin)
    return client


@pytest.fixture
def create_api_client():
    """A function that returns a test client which sends JSON with a new token of the given user."""

    def create_client(user):
        client = APIClient(headers={"Authorization": f"Bearer {Token.issue_for_user(user)}"})
        client.default_format = "json"
        return client

    return create_client


@pytest.fixture
def queen(db):
    """A term with two meanings, seed phrases and a target meaning, but no documents or models."""
    return factories.create_queen()


@pytest.fixture
def trained_queen(queen):
    """`queen` after collecting from 80 documents and training."""
    factories.create_queen_documents()
    # The natural sample depends on row ids, so it would differ from test to test.
    SiteSettings.objects.filter(pk=SiteSettings.load().pk).update(natural_contexts=0)
    assert run_job_inline("collect and train", queen).state == "done"
    return queen


@pytest.fixture
def allow_restore(monkeypatch):
    """Skip the check for other database connections, which threads of earlier tests may still hold."""
    monkeypatch.setattr("labeling.backups.restore._has_other_connections", lambda: False)


@pytest.fixture
def installation(tmp_path):
    """A separate installation, driven through the `clearsense` command."""
    with Installation(tmp_path) as new_installation:
        yield new_installation


@pytest.fixture
def browser():
    """A headless Chromium."""
    chromium_path = shutil.which("chromium") or shutil.which("chromium-browser")
    require_dependency(chromium_path, "Chromium is not installed")
    # Playwright runs an event loop on this thread, so Django would refuse database calls as async code.
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path)


@pytest.fixture
def page(browser):
    """A browser tab. A script error or a violation of the content security policy fails the test."""
    errors = []

    def record_policy_violation(message):
        if "Content Security Policy" in message.text:
            errors.append(message.text)

    tab = browser.new_context(viewport={"width": 1280, "height": 800}).new_page()
    tab.on("pageerror", lambda error: errors.append(str(error)))
    tab.on("console", record_policy_violation)
    yield tab
    assert errors == []


@pytest.fixture
def wiki(db, settings):
    """A fake wiki about cranes on loopback, which the source `wikipedia` is set to use."""
    fake_wiki = FakeWiki()
    with run_http_server(fake_wiki) as url:
        settings.CONTACT = "ops@example.org"
        settings.WIKIPEDIA_URL = url
        yield fake_wiki
