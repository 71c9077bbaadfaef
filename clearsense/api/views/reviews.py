"""API endpoints for editors' flags, and for admins' reviews of disputes, wrong answers and flags."""

from collections.abc import Callable
from typing import cast

from django.db.models import QuerySet
from django.db.models.functions import Coalesce
from drf_spectacular.utils import OpenApiExample, extend_schema
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from clearsense.api.schema import document_struct
from clearsense.api.serializers.base import validate_data
from clearsense.api.serializers.judging import TermGuidanceSerializer, serialize_term_guidance
from clearsense.api.serializers.reviews import (
    FlagSerializer,
    ReviewBatchSerializer,
    ReviewQuerySerializer,
    ReviewRequest,
    serialize_review_batch,
)
from clearsense.api.views.judging import reject_other_editor
from clearsense.filters.flags import FlagFilter
from labeling.accounts.models import Role, User
from labeling.core.validation import convert_to_struct
from labeling.judging.models import Flag
from labeling.judging.services.flags import annotate_rulings
from labeling.judging.services.guidelines import get_context_term
from labeling.judging.services.reviews import Review, save_review, undo_review
from labeling.workflows.review_queue import ReviewFilter, ReviewKind, load_review_batch

_REVIEW_EXAMPLE = {"context": 1, "state": "from GET reviews", "choice": 2, "key": "a1b2c3", "reason": "It is the band."}
_document_review_request = extend_schema(
    request=document_struct(ReviewRequest, component_name="Review"),
    responses=TermGuidanceSerializer,
    examples=[OpenApiExample("A ruling", _REVIEW_EXAMPLE, request_only=True)],
)


class FlagListView(ListAPIView):
    """List flags with their replies, most recently resolved or saved first. An editor sees only their own."""

    roles = [Role.EDITOR]
    queryset = Flag.objects.select_related("context__term", "editor")
    serializer_class = FlagSerializer
    filterset_class = FlagFilter

    def get_queryset(self) -> QuerySet[Flag]:
        user = cast(User, self.request.user)
        flags = annotate_rulings(super().get_queryset()).order_by(Coalesce("resolved_at", "created_at").desc(), "-id")
        return flags if user.role == Role.ADMIN else flags.filter(editor=user)


def _apply_review(request: Request, service: Callable[[User, Review], None]) -> Response:
    """Call `service` with the review in `request`, and respond with the current guidance of its term."""
    body = convert_to_struct(dict(request.data), ReviewRequest)
    reject_other_editor(request, body.editor_id)
    admin = cast(User, request.user)
    service(admin, body.to_review())
    return Response(serialize_term_guidance(get_context_term(admin, body.context_id)))


class ReviewView(APIView):
    """Reviews of disputes, of the active models' wrong answers, and of flags."""

    @extend_schema(parameters=[ReviewQuerySerializer], responses=ReviewBatchSerializer)
    def get(self, request: Request) -> Response:
        """Get the next 20 contexts that need a review of one `kind`, with their votes, flags and wrong answers."""
        query = validate_data(ReviewQuerySerializer, request.query_params)
        review_filter = ReviewFilter(query.get("term"), query.get("study"), query.get("test_set"))
        batch = load_review_batch(ReviewKind(query["kind"]), review_filter, query["skip"])
        return Response(serialize_review_batch(batch))

    @_document_review_request
    def post(self, request: Request) -> Response:
        """Rule on a context and resolve its flags. `keep` confirms its label, and `reply` only resolves the flags."""
        return _apply_review(request, save_review)


class UndoReviewView(APIView):
    """Undoing a review."""

    @_document_review_request
    def post(self, request: Request) -> Response:
        """Undo your review with this same body: restore the label, reopen the flags, and remove the added text."""
        return _apply_review(request, undo_review)
