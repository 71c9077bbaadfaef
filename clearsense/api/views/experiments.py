"""Starting and cancelling experiments, reading their results and applying them."""

from django.http import Http404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from clearsense.api.serializers.evaluation import EvaluationFilterSerializer
from clearsense.api.views.evaluation import parse_evaluation_filter
from labeling.experiments.models import ExperimentKind
from labeling.experiments.results import load_experiment_results
from labeling.experiments.services import apply_best_topic_count, cancel_experiment, start_experiment

KIND_PARAMETER = OpenApiParameter("kind", str, "path", enum=ExperimentKind.values)


def _validate_kind(kind: str) -> None:
    """Raise `Http404` unless `kind` is an `ExperimentKind`."""
    if kind not in ExperimentKind.values:
        raise Http404(f"There is no such experiment. Choose from: {', '.join(ExperimentKind.values)}.")


class ExperimentView(APIView):
    """The latest experiment of one kind."""

    @extend_schema(parameters=[EvaluationFilterSerializer, KIND_PARAMETER], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, kind: str) -> Response:
        """Return the progress of the latest experiment of this kind, and its results so far."""
        evaluation_filter = parse_evaluation_filter(request)
        _validate_kind(kind)
        return Response(load_experiment_results(evaluation_filter, kind).to_dict())

    @extend_schema(
        parameters=[EvaluationFilterSerializer, KIND_PARAMETER], request=None, responses={202: OpenApiTypes.OBJECT}
    )
    def post(self, request: Request, kind: str) -> Response:
        """Start an experiment of this kind, with a job for each trained term. The active models do not change.

        The kind `providers` enables and trains the papers' providers, whose figures are then on the dashboards.
        """
        evaluation_filter = parse_evaluation_filter(request)
        _validate_kind(kind)
        start_experiment(evaluation_filter, kind)
        return Response(load_experiment_results(evaluation_filter, kind).to_dict(), status.HTTP_202_ACCEPTED)


class CancelExperimentView(APIView):
    """The cancellation of a running experiment."""

    @extend_schema(parameters=[EvaluationFilterSerializer, KIND_PARAMETER], request=None, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, kind: str) -> Response:
        """Cancel the experiment's jobs. Finished terms keep their results."""
        evaluation_filter = parse_evaluation_filter(request)
        _validate_kind(kind)
        cancel_experiment(evaluation_filter, kind)
        return Response(load_experiment_results(evaluation_filter, kind).to_dict())


class ApplyTopicCountView(APIView):
    """The adoption of the topics experiment's result as a site setting."""

    @extend_schema(parameters=[EvaluationFilterSerializer], request=None, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request) -> Response:
        """Set `lda_topics` to the topic count that did best in cross-validation. It applies from the next training."""
        topic_count = apply_best_topic_count(parse_evaluation_filter(request))
        return Response({"lda_topics": topic_count})
