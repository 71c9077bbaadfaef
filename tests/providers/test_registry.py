"""Looking up providers by name."""

import pytest

from providers.base import ProviderError
from providers.registry import get_provider_class, list_provider_names


def test_provider_names_are_stable():
    assert " ".join(list_provider_names()) == (
        "boosting cascade duluth-b duluth1 duluth2 duluth3 duluth4 duluth5 encoder fast lda logistic naive-bayes vote"
    )


def test_the_error_for_an_unknown_name_lists_the_installed_providers():
    with pytest.raises(ProviderError, match="naive-bayes"):
        get_provider_class("bayes")
