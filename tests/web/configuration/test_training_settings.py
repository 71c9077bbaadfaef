"""The page of the training settings."""

from labeling.accounts.models import SiteSettings
from labeling.serving.policy import Policy, get_policy, set_policy, update_settings

SETTINGS_FIELDS = {
    "chosen_provider": "naive-bayes",
    "training_documents": 5,
    "test_contexts": 3,
    "natural_contexts": 5,
    "lda_topics": 20,
    "lda_similarity": "cosine",
    "voters": ["lda"],
    "pool_size": 0,
}


def test_the_settings_are_validated_and_saved(admin_client):
    invalid_response = admin_client.post("/settings", SETTINGS_FIELDS | {"training_documents": 0})
    assert "greater than or equal to 1" in invalid_response.text

    admin_client.post("/settings", SETTINGS_FIELDS)
    site_settings = SiteSettings.load()
    assert site_settings.enabled_providers == ["naive-bayes"]
    assert site_settings.training_documents == 5


def load_hidden_values(admin_client, path):
    """Return the hidden field `loaded_values` of the form at `path`, as a browser would post it."""
    return {"loaded_values": admin_client.get(path).context["form"]["loaded_values"].value()}


def test_the_page_shows_the_policy_and_says_that_a_new_provider_ends_abstaining(admin_client):
    set_policy(Policy("confident", "logistic", 4))
    assert "logistic, abstaining below 80.0% confidence" in admin_client.get("/settings").text

    form_data = SETTINGS_FIELDS | load_hidden_values(admin_client, "/settings")
    response = admin_client.post("/settings", form_data, follow=True)

    assert "The policy is now naive-bayes, always answering." in response.text
    assert get_policy().min_confidence == 0


def test_a_form_that_was_opened_before_a_change_of_policy_is_refused_once(admin_client):
    form_data = SETTINGS_FIELDS | load_hidden_values(admin_client, "/settings")
    set_policy(Policy("confident", "logistic", 4))

    response = admin_client.post("/settings", form_data)

    assert "The policy is now “logistic, abstaining below 80.0%" in response.text
    assert get_policy() == Policy("confident", "logistic", 4)
    assert SiteSettings.load().training_documents == 24

    admin_client.post(
        "/settings", SETTINGS_FIELDS | {"loaded_values": response.context["form"]["loaded_values"].value()}
    )
    assert SiteSettings.load().training_documents == 5


def test_a_stale_sources_form_is_refused_only_for_its_own_settings(admin_client):
    form_data = {"sources": ["local"], "learn_per_hour": 0} | load_hidden_values(admin_client, "/sources")
    update_settings({"learn_per_hour": 7, "pool_size": 3})

    html = admin_client.post("/sources", form_data).text

    assert "each hour” is now “7”" in html
    assert "is now “3”" not in html


def test_the_target_accuracy_is_typed_as_a_percentage(admin_client):
    assert admin_client.get("/settings").context["form"]["target_accuracy"].value() == "90"

    admin_client.post("/settings", SETTINGS_FIELDS | {"target_accuracy": "92.5"})
    assert SiteSettings.load().target_accuracy == 0.925

    response = admin_client.post("/settings", SETTINGS_FIELDS | {"target_accuracy": "0.9"})
    assert list(response.context["form"].errors) == ["target_accuracy"]
    assert "percent" in response.text

    admin_client.post("/settings", SETTINGS_FIELDS)
    assert SiteSettings.load().target_accuracy == 0.925
