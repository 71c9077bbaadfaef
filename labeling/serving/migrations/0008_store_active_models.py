"""Store the choices that release 0.1.0 made for each request, so that its callers get the same answers."""

import io
import json
import zipfile
import zlib
from collections import Counter, defaultdict
from typing import Any

import numpy as np
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps

from providers.registry import list_provider_names

RELEASED_DEFAULT_PROVIDER = "cascade"


def create_active_models(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Activate each term's default provider or else its newest model, with the threshold that applied to all terms."""
    site_settings = apps.get_model("accounts", "SiteSettings").objects.first()
    default_provider = RELEASED_DEFAULT_PROVIDER
    min_confidence = 0
    if site_settings:
        default_provider = site_settings.chosen_provider or default_provider
        if site_settings.abstains:
            min_confidence = site_settings.error_cost / (1 + site_settings.error_cost)

    installed_providers = list_provider_names()

    def get_preference(version: Any) -> tuple[bool, bool, bool]:
        return version.provider in installed_providers, version.mode == "m-way", version.provider == default_provider

    live_versions = apps.get_model("serving", "ModelVersion").objects.filter(live=True).order_by("id")
    # The sort is stable, and later entries overwrite earlier ones.
    providers_by_term = {version.term_id: version.provider for version in sorted(live_versions, key=get_preference)}
    active_model_class = apps.get_model("serving", "ActiveModel")
    active_model_class.objects.all().delete()
    active_model_class.objects.bulk_create(
        active_model_class(term_id=term_id, provider=provider, min_confidence=min_confidence)
        for term_id, provider in providers_by_term.items()
    )


def complete_versions(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Fill in each version's `counterpart`, `target_merge_count` and `facts["fallback_provider"]`."""
    version_class = apps.get_model("serving", "ModelVersion")
    merged_meanings = apps.get_model("inventory", "Meaning").objects.filter(merged_into__isnull=False)
    merge_counts = Counter(merged_meanings.values_list("merged_into", flat=True))
    versions = list(version_class.objects.order_by("trained_at", "id"))
    versions_by_provider = defaultdict(list)
    for version in versions:
        versions_by_provider[version.term_id, version.provider].append(version)

    for version in versions:
        for other_version in versions_by_provider[version.term_id, version.provider]:
            if other_version.mode != version.mode and other_version.trained_at <= version.trained_at:
                version.counterpart_id = other_version.pk
        version.target_merge_count = merge_counts[version.target_id]
        if "warning" in version.facts and (fallback_provider := read_fallback_provider(apps, version)):
            version.facts["fallback_provider"] = fallback_provider
    version_class.objects.bulk_update(versions, ["counterpart", "target_merge_count", "facts"], batch_size=200)


def read_fallback_provider(apps: StateApps, version: Any) -> str:
    """Return the fallback provider that the file of `version` names, or "" if the file is missing or damaged."""
    model_file = apps.get_model("serving", "ModelFile").objects.filter(version=version).first()
    if model_file is None:
        return ""
    try:
        arrays = np.lib.npyio.NpzFile(io.BytesIO(model_file.content), allow_pickle=False)
        return json.loads(arrays["manifest"].tobytes())["model"]["stand_in"]
    except zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, ValueError:
        return ""


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0006_secret_key"),
        ("serving", "0007_holds_and_counterparts"),
    ]

    operations = [
        migrations.RunPython(create_active_models, migrations.RunPython.noop),
        migrations.RunPython(complete_versions, migrations.RunPython.noop),
    ]
