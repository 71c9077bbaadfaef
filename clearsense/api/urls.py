"""The API's URLs, below /api/v1/. Their names are also the `route` labels of the metrics."""

from django.urls import path, re_path
from rest_framework.routers import SimpleRouter

from clearsense.api.views import (
    accounts,
    configuration,
    corpus,
    discovery,
    documentation,
    evaluation,
    experiments,
    formats,
    inventory,
    jobs,
    judging,
    policies,
    questions,
    reports,
    reviews,
    serving,
    studies,
    tagging,
)

router = SimpleRouter(trailing_slash=False)
router.register("people", accounts.UserViewSet, "api-people")
router.register("tokens", accounts.TokenViewSet, "api-tokens")
router.register("terms", inventory.TermViewSet, "api-terms")
router.register("meanings", inventory.MeaningViewSet, "api-meanings")
router.register("candidates", discovery.CandidateViewSet, "api-candidates")
router.register("hits", corpus.HitViewSet, "api-hits")
router.register("documents", corpus.DocumentViewSet, "api-documents")
router.register("contexts", corpus.ContextViewSet, "api-contexts")
router.register("exclusions", corpus.ExclusionViewSet, "api-exclusions")
router.register("test-sets", corpus.TestSetViewSet, "api-test-sets")
router.register("judgments", judging.JudgmentViewSet, "api-judgments")
router.register("studies", studies.StudyViewSet, "api-studies")
router.register("history", studies.JudgmentHistoryViewSet, "api-history")
router.register("versions", serving.ModelVersionViewSet, "api-versions")
router.register("reports", reports.ReportViewSet, "api-reports")
router.register("imports", formats.ImportViewSet, "api-imports")
router.register("taggings", tagging.TaggingViewSet, "api-taggings")
router.register("jobs", jobs.JobViewSet, "api-jobs")

urlpatterns = [
    # Serving
    path("predict", serving.PredictView.as_view(), name="api-predict"),
    path("predict/batch", serving.PredictBatchView.as_view(), name="api-predict-batch"),
    path("annotate", serving.AnnotateView.as_view(), name="api-annotate"),
    path("rewrite", serving.RewriteView.as_view(), name="api-rewrite"),
    # Judging
    path("feedback", judging.FeedbackView.as_view(), name="api-feedback"),
    path("queue", judging.QueueView.as_view(), name="api-queue"),
    path("flags", reviews.FlagListView.as_view(), name="api-flags"),
    path("reviews", reviews.ReviewView.as_view(), name="api-reviews"),
    path("reviews/undo", reviews.UndoReviewView.as_view(), name="api-reviews-undo"),
    # Questions
    path("terms/<int:term_id>/questions", questions.QuestionRoundView.as_view(), name="api-term-questions"),
    path(
        "terms/<int:term_id>/questions/answers",
        questions.QuestionAnswerView.as_view(),
        name="api-term-questions-answers",
    ),
    path(
        "terms/<int:term_id>/questions/finish",
        questions.FinishQuestionRoundView.as_view(),
        name="api-term-questions-finish",
    ),
    # Discovery and corpus
    path("learn", discovery.LearnView.as_view(), name="api-learn"),
    path("terms/<int:term_id>/adopt", discovery.AdoptCandidatesView.as_view(), name="api-term-adopt"),
    path("terms/<int:term_id>/others", discovery.OtherContextsView.as_view(), name="api-term-others"),
    path("terms/<int:term_id>/health", corpus.DataQualityView.as_view(), name="api-term-health"),
    # Evaluation
    path("dashboard/verdicts", evaluation.VerdictView.as_view(), name="api-verdicts"),
    path("dashboard/accuracy", evaluation.AccuracyDashboardView.as_view(), name="api-accuracy"),
    path("dashboard/serving", policies.PolicyDashboardView.as_view(), name="api-serving"),
    path("dashboard/fix", evaluation.ErrorRankingView.as_view(), name="api-fix"),
    path("dashboard/fix/terms/<int:term_id>", evaluation.TermErrorsView.as_view(), name="api-fix-term"),
    path("dashboard/fix/contexts/<int:context_id>", evaluation.ExplanationView.as_view(), name="api-fix-explanation"),
    path("dashboard/fix/overlap", evaluation.ProviderOverlapView.as_view(), name="api-fix-overlap"),
    path("policy", policies.PolicyView.as_view(), name="api-policy"),
    # Experiments
    path("experiments/topics/use", experiments.ApplyTopicCountView.as_view(), name="api-experiment-use"),
    path("experiments/<str:kind>", experiments.ExperimentView.as_view(), name="api-experiment"),
    path("experiments/<str:kind>/cancel", experiments.CancelExperimentView.as_view(), name="api-experiment-cancel"),
    # Configuration
    path("settings", configuration.SettingsView.as_view(), name="api-settings"),
    path("sources", configuration.SourceListView.as_view(), name="api-sources"),
    path("sources/<str:name>/check", configuration.SourceCheckView.as_view(), name="api-source-check"),
    # Formats
    path("export", formats.ExportView.as_view(), name="api-export"),
    # The viewsets above
    *router.urls,
    # Documentation
    path("openapi.json", documentation.show_openapi_document, name="api-schema"),
    path("docs", documentation.SwaggerView.as_view(), name="api-docs"),
    re_path("", documentation.reject_unknown_route, name="api-unknown"),  # matches any path, so it must be last
]
