"""Django's admin site, for managing users and for inspecting or deleting rows."""

from typing import Any

from django.contrib import admin
from django.contrib.auth.admin import UserAdmin as DjangoUserAdmin
from django.db.models import QuerySet
from django.http import HttpRequest

from labeling.accounts.models import Token, User
from labeling.corpus.models import Context, Document, Hit, TestSet
from labeling.inventory.models import Meaning, Term
from labeling.jobs.models import Job
from labeling.judging.models import Judgment
from labeling.serving.models import ModelVersion
from labeling.workflows.meanings import delete_contexts, delete_documents

site = admin.AdminSite()
site.site_header = "ClearSense"
site.site_title = "ClearSense"
site.index_title = "Users and repairs"


class NoAddAdmin(admin.ModelAdmin):
    """Base class for models whose rows only the application creates."""

    show_full_result_count = False  # counting a large table is slow

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False


class ViewAndDeleteAdmin(NoAddAdmin):
    """Base class for models that cannot be edited here, because a direct write would bypass their services."""

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class CascadeDeleteOnlyAdmin(ViewAndDeleteAdmin):
    """Base class for models that labels and metrics depend on, whose rows are deleted only with their parent row."""

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Deny deletion on this model's own pages, and allow it when Django checks a cascade from another model."""
        url_name = request.resolver_match.url_name if request.resolver_match else ""
        own_url_name_prefix = f"{self.opts.app_label}_{self.opts.model_name}_"
        return not str(url_name).startswith(own_url_name_prefix)


@admin.register(User, site=site)
class UserAdmin(DjangoUserAdmin):
    """Django's user admin, with `role` in place of groups and permissions."""

    list_display = ["username", "role", "is_active", "last_login"]
    list_filter = ["role", "is_active"]
    filter_horizontal = ()
    fieldsets = [(None, {"fields": ["username", "password", "role", "is_active", "first_name", "last_name", "email"]})]
    add_fieldsets = [(None, {"fields": ["username", "role", "usable_password", "password1", "password2"]})]


@admin.register(Term, site=site)
class TermAdmin(CascadeDeleteOnlyAdmin):
    """Lists terms. They are deleted on their own pages."""

    list_display = ["name", "language", "category"]
    search_fields = ["key"]


@admin.register(Context, site=site)
class ContextAdmin(ViewAndDeleteAdmin):
    """Lists contexts, and deletes them through `delete_contexts`, which also invalidates their terms' scores."""

    list_display = ["__str__", "term", "split", "test_set", "verdict"]
    list_filter = ["split", "test_set", "verdict"]
    list_select_related = ["term", "test_set"]
    search_fields = ["term__key", "text", "external_id"]

    def delete_model(self, request: HttpRequest, obj: Context) -> None:
        delete_contexts(Context.objects.filter(pk=obj.pk))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Context]) -> None:
        delete_contexts(queryset)


@admin.register(Document, site=site)
class DocumentAdmin(ViewAndDeleteAdmin):
    """Lists documents, and deletes those that have no context through `delete_documents`."""

    list_display = ["__str__", "source", "side", "url"]
    search_fields = ["title", "url", "text"]

    def delete_model(self, request: HttpRequest, obj: Document) -> None:
        delete_documents(Document.objects.filter(pk=obj.pk))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Document]) -> None:
        delete_documents(queryset)


@admin.register(TestSet, site=site)
class TestSetAdmin(NoAddAdmin):
    """Renames test sets, and deletes empty ones."""

    fields = ["name"]
    list_display = ["name", "kind", "created_at"]

    def has_delete_permission(self, request: HttpRequest, obj: TestSet | None = None) -> bool:
        """Allow deleting a test set with no contexts. Django refuses the others too, but loads all contexts first."""
        return obj is not None and not obj.contexts.exists()


site.register(Token, ViewAndDeleteAdmin, list_display=["prefix", "user", "created_at"])
site.register(
    Meaning, CascadeDeleteOnlyAdmin, list_display=["name", "term", "retired"], search_fields=["key", "term__key"]
)
site.register(
    Hit, CascadeDeleteOnlyAdmin, list_display=["document", "term", "meaning", "found_by"], search_fields=["term__key"]
)
site.register(Judgment, CascadeDeleteOnlyAdmin, list_display=["context", "editor", "verdict", "current", "created_at"])
site.register(ModelVersion, CascadeDeleteOnlyAdmin, list_display=["term", "provider", "mode", "live", "trained_at"])
site.register(Job, ViewAndDeleteAdmin, list_display=["kind", "term", "state", "message"], list_filter=["state"])
