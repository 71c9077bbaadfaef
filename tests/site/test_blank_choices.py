"""An optional select names what its blank choice means, such as "All", instead of Django's default prompt."""

import lxml.html
from django.db.models.fields import BLANK_CHOICE_LABEL

from clearsense.web import urls
from tests.support.routes import list_routes

BLANK_LABEL_XPATH = "//select[not(@required)]/option[@value='']/text()"


def test_no_optional_select_has_the_default_blank_label(admin_client, trained_queen):
    url_arguments = {"term_id": trained_queen.pk, "meaning_id": trained_queen.target_id}
    blank_labels = []
    for _, url in list_routes(urls.urlpatterns, url_arguments):
        response = admin_client.get(url)
        if response.content:
            document = lxml.html.fromstring(response.content)
            blank_labels += [(url, label) for label in document.xpath(BLANK_LABEL_XPATH)]

    assert len(blank_labels) > 5
    assert [(url, label) for url, label in blank_labels if label == BLANK_CHOICE_LABEL] == []
