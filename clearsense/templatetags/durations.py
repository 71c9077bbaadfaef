"""A template filter for editors' hours."""

from django import template
from django.template.defaultfilters import pluralize

register = template.Library()


@register.filter(name="duration")
def format_duration(hours: float) -> str:
    """Format `hours` like "25 minutes", "1.5 hours" or "120 hours". Any time above 0 is at least a minute."""
    minutes = max(round(hours * 60), 1) if hours else 0
    if minutes < 60:
        return f"{minutes} minute{pluralize(minutes)}"
    rounded_hours = round(hours, 1 if hours < 10 else 0)
    return f"{rounded_hours:,g} hour{pluralize(rounded_hours)}"
