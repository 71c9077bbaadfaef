"""The dashboard of serving policies."""

from functools import partial

from django import forms
from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from clearsense.dashboards.crossover_chart import COST_STEPS_BY_MAX_COST
from clearsense.dashboards.policies import build_policy_context
from clearsense.web.dashboard_pages import parse_filter_parameters, render_dashboard
from clearsense.web.decorators import allow_roles
from clearsense.web.forms.errors import show_errors_as_messages
from clearsense.web.forms.evaluation import PolicyForm
from clearsense.web.shortcuts import clean_query_parameter, redirect_back
from labeling.accounts.models import Role
from labeling.serving.policy import get_policy, get_policy_values, set_policy


@allow_roles(Role.ADMIN)
def show_policies(request: HttpRequest) -> HttpResponse:
    """Show the dashboard "What should we serve?". The query parameter `max_cost` ends the chart's cost axis."""
    evaluation_filter = parse_filter_parameters(request)
    max_cost_choices = [(max_cost, max_cost) for max_cost in COST_STEPS_BY_MAX_COST]
    max_cost_field = forms.TypedChoiceField(choices=max_cost_choices, coerce=int, required=False, empty_value=None)
    build_context = partial(build_policy_context, max_cost=clean_query_parameter(request, "max_cost", max_cost_field))
    policy_context = {"form": PolicyForm(initial={"loaded_values": get_policy_values()}), "policy": get_policy()}
    return render_dashboard(request, "evaluation/policies.html", evaluation_filter, build_context, policy_context)


@allow_roles(Role.ADMIN)
@require_POST
def update_policy(request: HttpRequest) -> HttpResponse:
    """Apply the posted `policy`, `provider` and `cost` to all terms, unless the policy has changed in the meantime."""
    form = PolicyForm(request.POST)
    if not form.is_valid():
        raise BadRequest
    with show_errors_as_messages(request):
        set_policy(form.build_policy(), form.cleaned_data["loaded_values"])
        messages.success(request, f"The policy for all terms is now {get_policy().description}.")
    return redirect_back(request)
