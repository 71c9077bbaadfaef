"""The answer "other" and the flag `decided_by_rule` in the playground and in a term's "Try it" box."""

import pytest
from django.urls import reverse

from tests.support import unlisted_meanings as samples

RULE_DESCRIPTION = "An alias, an excluded phrase or a definition in the text decided this answer."


@pytest.mark.slow
def test_other_and_answers_from_rules_are_described(admin_client):
    term = samples.create_jaguar()
    samples.train_terms(term)

    for url, field_name in [("/playground", "text"), (reverse("term-try", args=[term.pk]), "context")]:
        other_html = admin_client.post(url, {field_name: samples.ANIMAL_TEXT}).text
        assert "none of the listed meanings" in other_html.lower()
        assert RULE_DESCRIPTION not in other_html

        alias_html = admin_client.post(url, {field_name: samples.ALIAS_TEXT}).text
        assert RULE_DESCRIPTION in alias_html
        assert "none of the listed meanings" not in alias_html.lower()
        assert "The underlined words decided it" not in alias_html
