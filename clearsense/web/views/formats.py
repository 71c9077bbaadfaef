"""Pages for importing an uploaded file after a preview, and for downloading an export."""

from pathlib import PurePath
from typing import Any, cast

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from clearsense.downloads import build_export_response
from clearsense.web.decorators import allow_roles
from clearsense.web.forms.errors import add_errors_to_form
from clearsense.web.forms.formats import ExportForm, ImportForm
from labeling.accounts.models import Role, User
from labeling.core.exceptions import UserError
from labeling.formats.exporters import CONTEXT_EXPORT_KINDS
from labeling.formats.importers.options import ImportOptions
from labeling.formats.importers.predictions import import_predictions
from labeling.formats.importers.summary import ImportSummary
from labeling.formats.models import Upload
from labeling.formats.readers.text import read_text
from labeling.formats.services import confirm_upload, preview_upload, suggest_import_kind


@allow_roles(Role.ADMIN)
def preview_import(request: HttpRequest) -> HttpResponse:
    """Show the import form, or the preview of a submitted file. A Senseval answer file is imported immediately."""
    initial = {name: request.GET[name] for name in ("kind", "split", "test_set") if name in request.GET}
    initial.setdefault("kind", suggest_import_kind())
    form = ImportForm(request.POST or None, request.FILES or None, initial=initial)
    if form.is_valid():
        with add_errors_to_form(form):
            if form.cleaned_data["kind"] == "answers":
                file = form.cleaned_data["file"]
                messages.success(request, import_predictions(read_text(file), system_name=PurePath(file.name).stem))
                return redirect("dashboard")
            upload, summary = _preview_submitted_file(cast(User, request.user), form)
            return render(request, "formats/preview.html", _build_preview_context(upload, summary))
    return render(request, "formats/import.html", {"form": form})


def _preview_submitted_file(owner: User, form: ImportForm) -> tuple[Upload, ImportSummary]:
    """Preview the file in the valid `form`, and save it for `owner` to confirm."""
    data = dict(form.cleaned_data)
    kind = data["kind"]
    file = data["file"]
    if kind != "examples":  # the page hides the options for examples, but the browser still submits them
        return preview_upload(owner, kind, file.name, file)
    key_file = data.pop("key")
    return preview_upload(owner, kind, file.name, file, ImportOptions.from_dict(data), key_file)


def _build_preview_context(upload: Upload, summary: ImportSummary) -> dict[str, Any]:
    """Return the template context for the preview of `upload`, with the sample rows of `summary` as a table."""
    columns: list[str] = []
    for row in summary.sample_rows:
        columns += [column for column in row.cells if column not in columns]
    table_rows = []
    for row in summary.sample_rows:
        table_rows.append([row.cells.get(column, "") for column in columns])
    return {"upload": upload, "summary": summary, "sample_columns": columns, "sample_rows": table_rows}


@allow_roles(Role.ADMIN)
@require_POST
def confirm_import(request: HttpRequest, upload_id: int) -> HttpResponse:
    """Import the previewed upload `upload_id`, which must belong to the current user."""
    upload = Upload.objects.filter(pk=upload_id, owner=cast(User, request.user)).first()
    if upload is None:
        messages.warning(request, "That file has been imported already, or its preview has expired.")
        return redirect("import")
    try:
        summary = confirm_upload(upload)
    except UserError as error:
        messages.error(request, str(error))
        return redirect("import")
    messages.success(request, f"Imported {upload.name}. {summary}")
    return redirect("terms")


@allow_roles(Role.ADMIN)
def export_data(request: HttpRequest) -> HttpResponseBase:
    """Show the export form, or send the file that its query parameters select."""
    form = ExportForm(request.GET or None)
    if form.is_valid():
        kind = form.cleaned_data["what"]
        suffix = form.cleaned_data["suffix"]
        with add_errors_to_form(form):
            if kind not in CONTEXT_EXPORT_KINDS:  # the filters do not apply, so they are ignored
                return build_export_response(kind, suffix)
            test_set = form.cleaned_data["test_set"]
            test_set_name = test_set.name if test_set else ""
            return build_export_response(kind, suffix, form.cleaned_data["split"], test_set_name)
    return render(request, "formats/export.html", {"form": form})
