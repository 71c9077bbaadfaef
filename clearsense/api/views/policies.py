"""API endpoints for the serving policy and its dashboard."""

from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from clearsense.api.serializers.base import validate_data
from clearsense.api.serializers.evaluation import PolicySerializer
from clearsense.api.views.evaluation import build_dashboard_response, document_dashboard, parse_evaluation_filter
from labeling.evaluation.policies import build_policy_tables, load_policy_outcomes
from labeling.evaluation.policy_choice import build_policy_choice
from labeling.serving.policy import Policy, get_policy, set_policy


class PolicyDashboardView(APIView):
    """The dashboard "What should we serve?"."""

    @document_dashboard
    def get(self, request: Request) -> Response:
        """Return each policy's utility and coverage, the provider's calibration, and the accuracy over time.

        `proposals` has the best policy of all trained providers at each cost, with its gain over the current policy.
        """
        evaluation_filter = parse_evaluation_filter(request)
        provider = evaluation_filter.single_provider
        fallback = evaluation_filter.metrics.describe_fallbacks(provider)
        outcomes = load_policy_outcomes(evaluation_filter)
        choice = build_policy_choice(evaluation_filter, outcomes)
        proposal_rows = choice.build_proposal_rows() if choice else []
        results = {"provider": provider, "is_active": False, "fallback": fallback, "proposals": proposal_rows}
        return build_dashboard_response(evaluation_filter, results | build_policy_tables(evaluation_filter, outcomes))


class PolicyView(APIView):
    """The serving policy."""

    serializer_class = PolicySerializer

    def get(self, request: Request) -> Response:
        """Return the policy for callers who name no provider."""
        policy = get_policy()
        return Response({"policy": policy.name, "provider": policy.provider, "cost": policy.error_cost})

    def put(self, request: Request) -> Response:
        """Set the policy for all terms. `confident` abstains below the confidence cost / (1 + cost)."""
        data = validate_data(PolicySerializer, request.data)
        set_policy(Policy(data["policy"], data["provider"], data["cost"]))
        return self.get(request)
