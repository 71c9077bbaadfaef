"""The form that sets the policy from the dashboard "What should we serve?"."""

from django import forms

from clearsense.web.forms.stale_writes import LoadedValuesForm
from labeling.serving.policy import MAX_ERROR_COST, POLICY_NAMES, Policy
from providers.registry import list_provider_names


class PolicyForm(LoadedValuesForm):
    """The policy that the cost slider has selected. static/js/policy.js fills in `policy` and `provider`."""

    policy = forms.ChoiceField(choices=[(name, name) for name in POLICY_NAMES])
    provider = forms.ChoiceField(choices=lambda: [(name, name) for name in list_provider_names()])
    cost = forms.FloatField(min_value=0, max_value=MAX_ERROR_COST)

    def build_policy(self) -> Policy:
        return Policy(self.cleaned_data["policy"], self.cleaned_data["provider"], self.cleaned_data["cost"])
