"""The pages' URLs. Their names are also the `route` labels of the metrics."""

from clearsense.web.urls import evaluation, judging, policies, reports, site, studies, terms

urlpatterns = [
    *site.urlpatterns,
    *terms.urlpatterns,
    *studies.urlpatterns,
    *judging.urlpatterns,
    *evaluation.urlpatterns,
    *policies.urlpatterns,
    *reports.urlpatterns,
]
