"""The URLs of the terms, and each term's pages."""

from django.urls import include, path

from clearsense.web.views import (
    corpus,
    discovery,
    inventory,
    jobs,
    questions,
    serving,
    verdicts,
)

# The pages of one term, below terms/<int:term_id>/.
term_patterns = [
    # Inventory
    path("", inventory.redirect_to_term, name="term-slash"),
    path("study", verdicts.redirect_to_term_study, name="term-study"),
    path("edit", inventory.edit_term, name="term-edit"),
    path("delete", inventory.confirm_term_deletion, name="term-delete"),
    path("progress", inventory.show_term_progress, name="term-progress"),
    path("jobs", inventory.list_term_jobs, name="term-jobs"),
    path("meanings/new", inventory.add_meaning, name="meaning-add"),
    path("meanings/<int:meaning_id>", inventory.edit_meaning, name="meaning-edit"),
    path("meanings/<int:meaning_id>/merge", inventory.submit_meaning_merge, name="meaning-merge"),
    path("meanings/<int:meaning_id>/retire", inventory.submit_meaning_retirement, name="meaning-retire"),
    path("meanings/<int:meaning_id>/restore", inventory.submit_meaning_restoration, name="meaning-restore"),
    # Verdicts
    path("target", verdicts.set_term_target, name="term-target"),
    path("hold-back", verdicts.hold_back_term, name="term-hold-back"),
    # Discovery
    path("adopt", discovery.choose_candidates, name="term-adopt"),
    path("others", discovery.review_other_contexts, name="term-others"),
    # Questions
    path("questions", questions.show_questions, name="term-questions"),
    path("questions/start", questions.start_questions, name="term-questions-start"),
    path("questions/finish", questions.finish_questions, name="term-questions-finish"),
    # Corpus
    path("documents", corpus.list_term_documents, name="term-documents"),
    path("documents/<int:document_id>", corpus.show_document, name="document"),
    path("health", corpus.show_data_health, name="term-health"),
    path("exclude", corpus.update_exclusion, name="term-exclude"),
    # Serving
    path("try", serving.try_text, name="term-try"),
    path("models", serving.list_model_versions, name="term-models"),
    path("models/compare", serving.compare_model_versions, name="version-compare"),
    path("models/<int:version_id>/serve", serving.serve_model_version, name="version-serve"),
    path("models/<int:version_id>/release", serving.release_model_version, name="version-release"),
    # Jobs
    path("start", jobs.start_term_job, name="term-start"),
    path("train", jobs.train_term, name="term-train"),
    path("retry", jobs.retry_last_job, name="term-retry"),
    path("contexts", jobs.add_test_contexts, name="term-add-contexts"),
]

urlpatterns = [
    path("terms", inventory.list_terms, name="terms"),
    path("terms/", inventory.redirect_to_term_list, name="terms-slash"),
    path("terms/new", inventory.add_term, name="term-add"),
    path("terms/learn", inventory.redirect_to_term_form, name="term-learn"),
    path("terms/<int:term_id>", inventory.show_term, name="term"),
    path("terms/<int:term_id>/", include(term_patterns)),
]
