"""The URLs of accounts, settings, files, jobs and monitoring."""

from django.urls import path

from clearsense.web.views import (
    accounts,
    configuration,
    formats,
    jobs,
    monitoring,
    serving,
    tagging,
)

urlpatterns = [
    path("", accounts.show_home_page, name="home"),
    path("login", accounts.log_in, name="login"),
    path("logout", accounts.log_out, name="logout"),
    path("password", accounts.change_password, name="password"),
    path("setup/<str:key>", accounts.set_up_first_admin, name="setup"),
    path("join/<str:key>", accounts.set_password, name="join"),
    path("settings/people", accounts.list_or_invite_people, name="people"),
    path("settings/people/<int:user_id>", accounts.update_person, name="person"),
    path("settings/tokens", accounts.list_or_create_tokens, name="tokens"),
    path("settings/tokens/<int:token_id>/revoke", accounts.revoke_token, name="token-revoke"),
    path("settings", configuration.edit_training_settings, name="settings"),
    path("sources", configuration.edit_sources, name="sources"),
    path("sources/<str:name>", configuration.check_source, name="source-check"),
    path("playground", serving.show_playground, name="playground"),
    path("import", formats.preview_import, name="import"),
    path("import/<int:upload_id>", formats.confirm_import, name="import-confirm"),
    path("export", formats.export_data, name="export"),
    path("tag", tagging.list_taggings, name="taggings"),
    path("tag/<int:tagging_id>/download", tagging.download_tagging, name="tagging-download"),
    path("tag/<int:tagging_id>/cancel", tagging.stop_tagging, name="tagging-cancel"),
    path("tag/<int:tagging_id>/delete", tagging.delete_tagging, name="tagging-delete"),
    path("jobs", jobs.list_jobs, name="jobs"),
    path("jobs/start", jobs.start_all_term_jobs, name="jobs-start"),
    path("jobs/<int:job_id>/cancel", jobs.cancel_job, name="job-cancel"),
    path("jobs/<int:job_id>/retry", jobs.retry_failed_job, name="job-retry"),
    path("status", monitoring.show_status, name="status"),
]
