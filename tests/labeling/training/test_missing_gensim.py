"""Training where the optional dependency gensim is not installed."""

import sys

import pytest

from labeling.accounts.models import SiteSettings
from labeling.accounts.services import update_site_settings
from tests.support import factories
from tests.support.jobs import run_job_inline

INSTALL_COMMAND = "-m providers.install_gensim"


@pytest.fixture(autouse=True)
def _collect_documents_without_gensim(queen, monkeypatch):
    """Make `import gensim` fail, and collect training documents for "queen"."""
    monkeypatch.setitem(sys.modules, "gensim", None)
    SiteSettings.objects.create(pk=1, chosen_provider="logistic")
    factories.create_queen_documents()
    run_job_inline("collect", queen)


@pytest.mark.parametrize("provider", ["lda", "vote"])
def test_provider_that_needs_gensim_fails_with_the_install_command(queen, provider):
    job = run_job_inline("train", queen, provider=provider)
    assert job.state == "failed"
    assert INSTALL_COMMAND in job.message


def test_providers_that_do_not_need_gensim_still_train(queen):
    update_site_settings(extra_providers=["lda", "naive-bayes"])
    job = run_job_inline("train", queen)
    assert job.state == "done"
    assert INSTALL_COMMAND in job.message
    assert set(queen.versions.values_list("provider", flat=True)) == {"logistic", "naive-bayes"}


def test_noise_filter_error_names_the_install_command_and_the_option_that_disables_it(queen):
    update_site_settings(drop_noisy=True)
    job = run_job_inline("train", queen)
    assert INSTALL_COMMAND in job.message
    assert "--no-drop-noisy" in job.message
