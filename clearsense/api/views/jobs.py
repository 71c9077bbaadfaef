"""API endpoints that list, start, cancel and retry jobs."""

from drf_spectacular.utils import extend_schema
from rest_framework import status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from clearsense.api.serializers.base import validate_data
from clearsense.api.serializers.jobs import JobRequestSerializer, JobSerializer, QueuedJobsSerializer
from labeling.inventory.models import Term
from labeling.jobs.models import Job
from labeling.workflows.jobs import retry_job, start_jobs


def build_queued_response(jobs: list[Job]) -> Response:
    """Return the 202 response that lists the newly queued `jobs`, in the shape of `QueuedJobsSerializer`."""
    # Reload the jobs with their terms, which avoids one query per job.
    jobs_with_terms = Job.objects.select_related("term").filter(pk__in=[job.pk for job in jobs])
    body = {"count": len(jobs), "results": JobSerializer(jobs_with_terms, many=True).data}
    return Response(body, status.HTTP_202_ACCEPTED)


class JobViewSet(viewsets.ReadOnlyModelViewSet):
    """Background jobs, newest first."""

    queryset = Job.objects.select_related("term")
    serializer_class = JobSerializer
    filterset_fields = ["term", "kind", "state"]

    @extend_schema(request=JobRequestSerializer, responses={202: QueuedJobsSerializer})
    def create(self, request: Request) -> Response:
        """Queue a job for each term."""
        arguments = validate_data(JobRequestSerializer, request.data)
        kind = arguments.pop("kind")
        terms = Term.get_by_names(arguments.pop("terms"))
        return build_queued_response(start_jobs(kind, terms, **arguments))

    @extend_schema(request=None)
    @action(detail=True, methods=["post"], url_path="cancel", url_name="cancel")
    def cancel_job(self, request: Request, pk: str) -> Response:
        """Cancel the job, if it is queued or running."""
        job = self.get_object()
        job.request_cancellation()
        return Response(JobSerializer(job).data)

    @extend_schema(request=None, responses={202: JobSerializer})
    @action(detail=True, methods=["post"], url_path="retry", url_name="retry")
    def retry_failed_job(self, request: Request, pk: str) -> Response:
        """Queue a copy of a failed or cancelled job."""
        new_job = retry_job(self.get_object())
        return Response(JobSerializer(new_job).data, status.HTTP_202_ACCEPTED)
