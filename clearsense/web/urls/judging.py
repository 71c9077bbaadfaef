"""The URLs of judging and reviewing contexts."""

from django.urls import path

from clearsense.web.views import judging

urlpatterns = [
    path("judge", judging.show_judging_page, name="judge"),
    path("studies/review", judging.show_review_page, name="review"),
    path("studies/disputes", judging.show_review_page, name="disputes"),
    path("studies/contexts/<int:context_id>", judging.submit_ruling, name="rule"),
]
