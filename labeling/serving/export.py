"""Export the served models as a bundle, the file that `providers.bundle` loads."""

from pathlib import Path

from labeling.core.exceptions import UserError
from labeling.core.files import validate_output_path, write_file_atomically
from labeling.inventory.models import Term
from labeling.serving.model_cache import build_term_entry, read_model_file
from labeling.serving.policy import get_policy
from providers.bundle import BundledTerm, BundledVersion, BundleManifest, write_bundle


def export_models(path: Path) -> int:
    """Write a bundle of all served models to `path`, and return the number of models.

    Terms that are held back from callers are left out. If it fails, an existing file at `path` is left unchanged.
    """
    policy = get_policy()
    manifest = BundleManifest(
        default_provider=policy.provider,
        min_confidence=policy.min_confidence,
        terms=[_build_bundled_term(term) for term in Term.objects.filter(is_withheld=False)],
    )
    if not manifest.versions:
        raise UserError("There are no models yet. Make some with: clearsense train")
    validate_output_path(path, manifest.kind, "a file of exported models")
    with write_file_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        write_bundle(file, manifest, read_model_file)
    return len(manifest.versions)


def _build_bundled_term(term: Term) -> BundledTerm:
    """Return the manifest's record of `term`, with its meanings, served versions and active model."""
    entry = build_term_entry(term)
    versions = [
        BundledVersion(provider=provider, mode=mode, id=version_key.version_id, sha256=version_key.digest)
        for (provider, mode), version_key in entry.versions.items()
    ]
    active_providers = (version.provider for version in versions if version.key in entry.active_versions.values())
    return BundledTerm(
        name=entry.name,
        spellings=term.spellings,
        meaning_names=entry.meaning_names,
        has_target=entry.has_target,
        versions=versions,
        aliases=entry.finder.aliases,
        excluded_phrases=entry.finder.excluded_phrases,
        replacements=entry.replacements,
        target_id=entry.target_id,
        active_provider=next(active_providers, ""),
        min_confidence=entry.min_confidence,
    )
