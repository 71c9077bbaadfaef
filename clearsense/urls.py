"""The root URL configuration."""

from django.urls import include, path

from clearsense import admin
from clearsense.api.views.monitoring import MetricsView, check_liveness, check_readiness

urlpatterns = [
    path("api/v1/", include("clearsense.api.urls")),
    path("healthz", check_liveness, name="healthz"),
    path("readyz", check_readiness, name="readyz"),
    path("metrics", MetricsView.as_view(), name="metrics"),
    path("admin/", admin.site.urls),
    path("", include("clearsense.web.urls")),
]
