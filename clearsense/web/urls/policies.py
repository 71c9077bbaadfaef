"""The URLs of the serving policy and the papers' page."""

from django.urls import path

from clearsense.web.views import (
    experiments,
    policies,
)

urlpatterns = [
    path("dashboard/serve", policies.show_policies, name="dashboard-serve"),
    path("dashboard/policy", policies.update_policy, name="policy"),
    path("dashboard/papers", experiments.show_papers, name="papers"),
    path("dashboard/papers/run", experiments.control_all_experiments, name="papers-run"),
    path("dashboard/fix/experiments", experiments.redirect_to_papers, name="dashboard-experiments"),
    path("dashboard/fix/experiments/change", experiments.control_experiment, name="dashboard-experiments-change"),
]
