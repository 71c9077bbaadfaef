"""The URLs of saved reports."""

from django.urls import path

from clearsense.web.views import reports

urlpatterns = [
    path("dashboard/reports", reports.list_or_create_reports, name="reports"),
    path("dashboard/reports/preview", reports.preview_report, name="report-preview"),
    path("dashboard/reports/<int:report_id>", reports.download_report, name="report"),
    path("dashboard/reports/<int:report_id>/view", reports.show_report, name="report-view"),
    path("dashboard/reports/<int:report_id>/delete", reports.delete_report, name="report-delete"),
]
