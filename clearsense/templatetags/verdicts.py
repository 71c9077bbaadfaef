"""Template tags that draw a term's interval against its target, and the button of its next action."""

from typing import Any, NamedTuple

from django import template
from django.urls import reverse

from labeling.accounts.models import MIN_TARGET_ACCURACY
from labeling.corpus.models import TestSet
from labeling.evaluation.error_analysis.diagnosis import NextAction
from labeling.evaluation.verdicts import TermVerdict
from providers.metrics.sequential import MAX_JUDGMENTS_NEEDED

register = template.Library()

# The label and the URL name of each action that is only a link. The term's id is the argument of those in the first.
_TERM_LINKS = {
    NextAction.CHOOSE_MEANINGS: ("Choose meanings", "term"),
    NextAction.WRITE_MEANING: ("Add a meaning", "meaning-add"),
    NextAction.REPAIR_SEED_PHRASE: ("Repair a seed phrase", "term-health"),
    NextAction.ADD_MEANING: ("Add a meaning", "term-others"),
    NextAction.MARK_COMPLETE: ("Mark the meanings complete", "term-edit"),
    NextAction.REVIEW_TERM: ("Review the term", "term-edit"),
    NextAction.REVIEW_MODELS: ("See the models", "term-models"),
    NextAction.REVIEW_STUDY: ("Review the study", "term-study"),
    NextAction.RAISE_BUDGET: ("Raise the budget", "term-study"),
}
_SITE_LINKS = {
    NextAction.REVIEW_POLICY: ("Review the policy", "dashboard-serve"),
    NextAction.COMPARE_PROVIDERS: ("Compare providers", "dashboard-serve"),
}


class ActionButton(NamedTuple):
    """A link to `url`, or a form that posts `fields` to it."""

    label: str
    url: str
    fields: dict[str, Any] | None = None
    """None for a link."""


@register.inclusion_tag("inventory/includes/interval.html", name="verdict_interval")
def render_interval(verdict: TermVerdict) -> dict[str, Any]:
    """Render the accuracy and the interval of `verdict` as a bar, with a mark at its target."""
    return {
        "verdict": verdict,
        "low_x": _format_position(verdict.low),
        "high_x": _format_position(verdict.high),
        "accuracy_x": _format_position(verdict.accuracy or 0),
        "target_x": _format_position(verdict.target_accuracy),
    }


def _format_position(accuracy: float) -> str:
    """Return the SVG coordinate of `accuracy` on an axis from the lowest possible target to 100%."""
    share = (accuracy - MIN_TARGET_ACCURACY) / (1 - MIN_TARGET_ACCURACY)
    return f"{max(share, 0):.1%}"


@register.filter(name="short_percent")
def format_short_percent(share: float) -> str:
    """Format `share`, from 0 to 1, like "90%" or "92.5%"."""
    return f"{round(100 * share, 1):g}%"


@register.filter(name="judgment_forecast")
def format_judgment_forecast(judgment_count: int) -> str:
    """Format a term's `judgments_needed` like "1,200", or like "5,000+" if the forecast has reached its limit."""
    return f"{judgment_count:,}+" if judgment_count >= MAX_JUDGMENTS_NEEDED else f"{judgment_count:,}"


@register.inclusion_tag("inventory/includes/action_button.html", name="action_button")
def render_action_button(
    action: str | None,
    term_id: int,
    test_set: TestSet | None,
    item_count: int = 0,
    css_class: str = "small",
) -> dict[str, Any]:
    """Render the button that does the `NextAction` `action` for the term `term_id`, or nothing if there is none."""
    button = build_action_button(NextAction(action), term_id, test_set, item_count) if action else None
    return {"button": button, "css_class": css_class, "term_id": term_id}


def build_action_button(
    action: NextAction, term_id: int, test_set: TestSet | None, item_count: int
) -> ActionButton | None:
    """Return the button of `action` for the term `term_id`, which is measured on `test_set`. Waiting has none."""
    if action in _TERM_LINKS:
        label, url_name = _TERM_LINKS[action]
        return ActionButton(label, reverse(url_name, args=[term_id]))
    if action in _SITE_LINKS:
        label, url_name = _SITE_LINKS[action]
        return ActionButton(label, reverse(url_name))
    return _build_query_link(action, term_id, test_set, item_count) or _build_form(
        action, term_id, test_set, item_count
    )


def _build_query_link(
    action: NextAction, term_id: int, test_set: TestSet | None, item_count: int
) -> ActionButton | None:
    """Return the button of `action` if it is a link with query parameters."""
    scope = {"term": term_id, "test_set": test_set.pk if test_set else ""}
    match action:
        case NextAction.JUDGE_MORE:
            label = f"Judge {item_count:,} more" if item_count else "Judge more"
            return ActionButton(label, reverse("judge", query=scope))
        case NextAction.SETTLE_DISPUTES:
            label = "Settle 1 dispute" if item_count == 1 else f"Settle {item_count:,} disputes"
            return ActionButton(label, reverse("review", query={"kind": "disputes", **scope}))
        case NextAction.IMPORT_DOCUMENTS:
            return ActionButton("Import documents", reverse("import", query={"kind": "documents"}))
        case NextAction.IMPORT_EXAMPLES:
            return ActionButton("Import examples", reverse("import", query={"kind": "examples"}))
        case NextAction.IMPORT_TEST_EXAMPLES:
            query = {"kind": "examples", "split": "test", "test_set": test_set.name if test_set else ""}
            return ActionButton("Import test examples", reverse("import", query=query))
    return None


def _build_form(action: NextAction, term_id: int, test_set: TestSet | None, item_count: int) -> ActionButton | None:
    """Return the button of `action` if it posts a form."""
    match action:
        case NextAction.TRAIN:
            return ActionButton("Train", reverse("term-train", args=[term_id]), {})
        case NextAction.RETRY:
            return ActionButton("Retry", reverse("term-retry", args=[term_id]), {})
        case NextAction.FIND_MEANINGS:
            return ActionButton("Find meanings", reverse("term-start", args=[term_id]), {"kind": "find meanings"})
        case NextAction.COLLECT_MORE:
            return ActionButton("Collect more", reverse("term-start", args=[term_id]), {"kind": "collect and train"})
        case NextAction.ANSWER_QUESTIONS:
            return ActionButton("Answer ten questions", reverse("term-questions-start", args=[term_id]), {})
        case NextAction.ADD_CONTEXTS:
            fields = {"count": item_count, "test_set": test_set.pk if test_set else ""}
            return ActionButton(f"Add {item_count:,} contexts", reverse("term-add-contexts", args=[term_id]), fields)
    return None
