"""The URLs of the overview and the error analysis."""

from django.urls import path

from clearsense.web.views import evaluation, inventory, verdicts

urlpatterns = [
    path("dashboard", verdicts.show_overview, name="dashboard"),
    path("dashboard/target", verdicts.set_site_target, name="dashboard-target"),
    path("dashboard/fix", evaluation.show_error_ranking, name="dashboard-fix"),
    path("dashboard/fix/terms/<int:term_id>", inventory.redirect_to_term, name="dashboard-term"),
    path("dashboard/fix/contexts/<int:context_id>", evaluation.show_explanation, name="dashboard-explanation"),
    path("dashboard/fix/overlap", evaluation.redirect_to_overlap, name="dashboard-overlap"),
    path("dashboard/test-sets", evaluation.create_test_set, name="test-set-add"),
]
