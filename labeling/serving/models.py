"""Database models for trained model versions and their files."""

from django.db import models
from django.db.models import Exists, F, Func, OuterRef, Q, Subquery

from labeling.inventory.models import Meaning, Term
from providers.answering import VersionKey
from providers.registry import list_provider_names


class Mode(models.TextChoices):
    """What a model predicts: one of all the term's meanings (M-way), or whether it is the target meaning (binary)."""

    M_WAY = "m-way", "M-way"
    BINARY = "binary", "Binary"


def _count_target_merges() -> Subquery:
    """Return the number of meanings that have been merged into the target of the outer query's version."""
    merged_meanings = Meaning.all_objects.filter(merged_into=OuterRef("target")).order_by()
    return Subquery(merged_meanings.values(count=Func("id", function="COUNT")), models.IntegerField())


class ModelVersionQuerySet(models.QuerySet["ModelVersion"]):
    """Reusable filters on model versions."""

    def filter_usable(self) -> ModelVersionQuerySet:
        """Keep the versions that could answer predictions.

        Such a version's provider is installed. If it is binary, its target is still the term's target, and no meaning
        has been merged into that since.
        """
        has_current_target = Q(target=F("term__target"), target_merge_count=_count_target_merges())
        return self.filter(Q(mode=Mode.M_WAY) | has_current_target, provider__in=list_provider_names())

    def filter_served(self) -> ModelVersionQuerySet:
        """Keep the versions that answer callers who name their provider."""
        return self.filter_usable().filter(live=True, is_enabled=True)

    def filter_active(self) -> ModelVersionQuerySet:
        """Keep the versions that answer callers who name no provider: at most one for each term and mode."""
        return self.filter_served().filter(provider=F("term__active_model__provider"))

    def annotate_status(self) -> ModelVersionQuerySet:
        """Add `is_usable`, `is_served` and `is_active`, as the filters define them, and load what `is_held` reads."""
        same_version = ModelVersion.objects.filter(pk=OuterRef("pk"))
        return self.select_related("term__active_model", "target").annotate(
            is_usable=Exists(same_version.filter_usable()),
            is_served=Exists(same_version.filter_served()),
            is_active=Exists(same_version.filter_active()),
        )

    def index_by_request(self) -> dict[tuple[str, str], ModelVersion]:
        """Map each provider and mode that a request can name to the one of these versions, of one term, that answers.

        If a merge into the target or a rollback has left a provider without a binary version, its M-way version
        answers binary requests too.
        """
        has_target_merges = Exists(Meaning.objects.filter(merged_into=OuterRef("term__target")))
        versions = self.select_related("term__active_model").annotate(has_target_merges=has_target_merges)
        versions_by_request: dict[tuple[str, str], ModelVersion] = {}
        for version in versions:
            versions_by_request[version.provider, version.mode] = version
            if version.term.target_id and (version.has_target_merges or version.is_held):
                versions_by_request.setdefault((version.provider, Mode.BINARY.value), version)
        return versions_by_request


class ModelVersion(models.Model):
    """One trained model of a term. At most one version is `live` for each term, provider and mode.

    `target` is set only in binary mode. `trained_on` has the keys "editorial", "assumed" and "unlabelled" (counts of
    training data), "commonest" (a meaning id) and "settings". `facts` may have the keys "encoder", "warning" and
    "fallback_provider".
    """

    term = models.ForeignKey(Term, models.CASCADE, related_name="versions")
    provider = models.CharField(max_length=60)
    mode = models.CharField(max_length=10, choices=Mode)
    target = models.ForeignKey(Meaning, models.RESTRICT, null=True, blank=True, related_name="+")
    target_merge_count = models.PositiveIntegerField(
        default=0, help_text="How many meanings had been merged into its target at training."
    )
    counterpart = models.ForeignKey(
        "self",
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        help_text="The version of the other mode that was trained with it, or else was live at the time.",
    )
    live = models.BooleanField(default=False)
    is_enabled = models.BooleanField(default=True, help_text="Its provider is enabled, or active for its term.")
    rejection_reason = models.TextField(blank=True, help_text="Why it did not go live when it was trained.")
    damaged = models.BooleanField(default=False, help_text="Its file was found not to match the digest.")
    digest = models.CharField(max_length=64, editable=False, help_text="The SHA-256 of its file.")
    trained_on = models.JSONField(default=dict, help_text="Counts of its data, its commonest meaning and its settings.")
    facts = models.JSONField(default=dict, blank=True, help_text="Its encoder, or a warning.")
    built_from = models.JSONField(default=dict, blank=True, help_text="Digests of the term at training.")
    trained_at = models.DateTimeField(help_text="When training began; later changes are not in it.")

    objects = ModelVersionQuerySet.as_manager()

    # Set by `ModelVersionQuerySet.annotate_status`.
    is_usable: bool
    is_served: bool
    is_active: bool

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(
                fields=["term", "provider", "mode"], condition=Q(live=True), name="one_live_version"
            )
        ]

    def __str__(self) -> str:
        return f"{self.term}: {self.provider}, {self.mode}, version {self.pk}"

    @property
    def key(self) -> VersionKey:
        return VersionKey(self.pk, self.digest)

    @property
    def fallback_provider(self) -> str:
        """The provider that was fitted in place of `provider` because no encoder was available, or ""."""
        return self.facts.get("fallback_provider", "")

    @property
    def is_installed(self) -> bool:
        return self.provider in list_provider_names()

    @property
    def is_held(self) -> bool:
        """Whether a rollback keeps this version live. It reads `term.active_model`."""
        active_model = getattr(self.term, "active_model", None)
        return self.live and active_model is not None and self.provider in active_model.held_providers


class ActiveModel(models.Model):
    """The stored choice of what answers a term's callers who name no provider: the live versions of `provider`."""

    term = models.OneToOneField(Term, models.CASCADE, primary_key=True, related_name="active_model")
    provider = models.CharField(max_length=60)
    min_confidence = models.FloatField(default=0, help_text="The policy abstains below it. 0 turns that off.")
    held_providers = models.JSONField(
        default=list, blank=True, help_text="Those that were rolled back. Training does not replace their versions."
    )

    @property
    def is_held(self) -> bool:
        """Whether the active model was rolled back, so that neither training nor the policy replaces it."""
        return self.provider in self.held_providers

    @classmethod
    def list_held_providers(cls, term: Term) -> list[str]:
        """Return the `held_providers` of `term` as they are stored now."""
        return cls.objects.filter(term=term).values_list("held_providers", flat=True).first() or []


class ModelFile(models.Model):
    """The serialized model of a version. It has its own table so that listing versions never reads it."""

    version = models.OneToOneField(ModelVersion, models.CASCADE, primary_key=True, related_name="file")
    content = models.BinaryField()
