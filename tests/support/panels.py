"""Reading the panels of the papers' page."""

from django.urls import reverse


def load_panel(admin_client, key, **query):
    """Return the panel `key` of the papers' page with the parameters `query`."""
    panels = admin_client.get(reverse("papers"), query).context["panels"]
    [panel] = [panel for panel in panels if panel.key == key]
    return panel
