"""The URLs of studies, quality, history and feedback."""

from django.urls import path

from clearsense.web.views import studies

urlpatterns = [
    path("studies", studies.list_studies, name="studies"),
    path("studies/new", studies.edit_study, name="study-add"),
    path("studies/preview", studies.preview_study, name="study-preview"),
    path("studies/<int:study_id>", studies.show_study, name="study"),
    path("studies/<int:study_id>/edit", studies.edit_study, name="study-edit"),
    path("studies/quality", studies.show_quality_report, name="quality"),
    path("studies/history", studies.list_judgment_history, name="history"),
    path("studies/feedback", studies.list_feedback, name="feedback"),
]
