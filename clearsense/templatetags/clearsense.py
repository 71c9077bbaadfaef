"""Template tags and filters. They are built-ins (see `settings.TEMPLATES`), so no template needs to load them."""

from datetime import datetime
from urllib.parse import urlsplit

from django import template
from django.template.defaultfilters import stringfilter
from django.templatetags.static import static
from django.urls import reverse
from django.utils import dateformat
from django.utils.html import format_html
from django.utils.safestring import mark_safe

from clearsense.safe_markdown import render_markdown
from clearsense.text_direction import detect_text_direction
from labeling.monitoring import get_queue_error
from providers.metrics.accuracy import Accuracy

PRESERVED_QUERY_PARAMETERS = ("set", "category", "language", "provider", "study")
"""The filters that stay selected when the user switches to another tab."""

register = template.Library()
register.filter("text_direction", stringfilter(detect_text_direction))


@register.simple_tag(name="icon")
def render_icon(name: str) -> str:
    """Render the symbol of `static/icons.svg` whose id is `name`."""
    return format_html('<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("icons.svg"), name)


@register.simple_tag(name="nav_link", takes_context=True)
def render_nav_link(context: template.RequestContext, url_name: str, label: str, icon_name: str) -> str:
    """Render a link of the main navigation, which is marked as current on its page and on the pages below it."""
    label_with_icon = format_html("{}{}", render_icon(icon_name), label)
    return _render_link(context, reverse(url_name), label_with_icon, include_subpages=True)


@register.simple_tag(name="tab_link", takes_context=True)
def render_tab_link(
    context: template.RequestContext, url_name: str, label: str, *url_arguments: object, include_subpages: bool = False
) -> str:
    """Render the link of a tab, with the current request's `PRESERVED_QUERY_PARAMETERS`."""
    current_query = context["request"].GET
    query = {name: current_query[name] for name in PRESERVED_QUERY_PARAMETERS if current_query.get(name)}
    return _render_link(context, reverse(url_name, args=url_arguments, query=query), label, include_subpages)


def _render_link(context: template.RequestContext, url: str, label: str, include_subpages: bool) -> str:
    """Render a link to `url`, marked as current if the request is for it or, with `include_subpages`, a path below."""
    current_path = context["request"].path
    link_path = urlsplit(url).path
    is_current = current_path == link_path or (include_subpages and current_path.startswith(f"{link_path}/"))
    return format_html('<a href="{}" aria-current="{}">{}</a>', url, "page" if is_current else "false", label)


@register.inclusion_tag("includes/queue_warning.html", name="queue_warning")
def render_queue_warning() -> dict[str, str]:
    """Render a warning if queued jobs cannot start because a worker or the broker is down."""
    return {"queue_error": get_queue_error()}


@register.filter(name="short_datetime", expects_localtime=True)
def format_datetime(value: datetime) -> str:
    """Format `value` like "5 Mar 2025, 14:30"."""
    return dateformat.format(value, "j M Y, H:i")


@register.filter(name="markdown")
def format_markdown(text: str) -> str:
    """Render `text` as safe HTML inside `<div class="markdown">`, which `static/css/markdown.css` styles."""
    return format_html('<div class="markdown">{}</div>', mark_safe(render_markdown(text)))


@register.filter(name="coefficient")
def format_coefficient(value: float | None) -> str:
    """Format `value` with three decimals, or as "undefined" if it is None."""
    return "undefined" if value is None else f"{value:.3f}"


@register.filter(name="percent")
def format_percent(share: float) -> str:
    """Format `share`, from 0 to 1, like "87.5%"."""
    return f"{share:.1%}"


@register.filter(name="confidence_interval")
def format_confidence_interval(accuracy: Accuracy) -> str:
    """Format the interval of `accuracy` in percent, like "[82.1, 91.4]", or as "" if it is undefined."""
    if accuracy.low is None or accuracy.high is None:
        return ""
    return f"[{100 * accuracy.low:.1f}, {100 * accuracy.high:.1f}]"
