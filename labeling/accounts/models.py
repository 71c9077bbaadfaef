"""Users, API tokens, and the single-row tables of site-wide state."""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, Literal, Self, cast

from django.conf import settings
from django.contrib.auth.models import AbstractUser
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models

from labeling.core.stale_writes import FieldValues
from providers.data import TrainingSettings
from providers.metrics.utility import compute_min_confidence
from providers.registry import BASELINE_PROVIDER, DEFAULT_PROVIDER

MIN_TARGET_ACCURACY = 0.5
MAX_TARGET_ACCURACY = 0.999
TOKEN_PREFIX_LENGTH = 9
ENVIRONMENT_FIELDS = ("contact", "wikipedia_url", "searxng_url")
"""The fields of `SiteSettings` that an environment variable, such as CLEARSENSE_CONTACT, overrides."""

validate_contact = RegexValidator(
    r"^(?=[ -~]+\Z).*(\S@\S+\.\S|https?://\S)",  # printable ASCII that contains an email address or a URL
    "Give an email address or a web address, in plain letters.",
)
validate_base_url = RegexValidator(r"^https?://[^\s/]+\S*\Z", "Give an address that starts with http:// or https://.")


def validate_target_accuracy(accuracy: float) -> None:
    """Raise `ValidationError` unless `accuracy` is a share from `MIN_TARGET_ACCURACY` to `MAX_TARGET_ACCURACY`."""
    if not MIN_TARGET_ACCURACY <= accuracy <= MAX_TARGET_ACCURACY:
        raise ValidationError(
            f"Give a target accuracy from {MIN_TARGET_ACCURACY:.0%} to {MAX_TARGET_ACCURACY:.1%} "
            f"({MIN_TARGET_ACCURACY} to {MAX_TARGET_ACCURACY})."
        )


def _build_count_field(label: str, *, default: int, min_value: int, max_value: int) -> models.PositiveIntegerField:
    """Return an integer field that accepts values from `min_value` to `max_value`."""
    validators = [MinValueValidator(min_value), MaxValueValidator(max_value)]
    return models.PositiveIntegerField(label, default=default, validators=validators)


class Role(models.TextChoices):
    """What a user may do: an admin everything, an editor judge contexts, and a client request predictions."""

    ADMIN = "admin"
    EDITOR = "editor"
    CLIENT = "client"


class User(AbstractUser):
    """A person or a program, whose `role` determines its permissions."""

    role = models.CharField(max_length=10, choices=Role, default=Role.EDITOR)

    def save(self, *args: Any, **kwargs: Any) -> None:
        """Save the user, deriving the flags that give access to Django's admin site from `role`."""
        is_admin = self.role == Role.ADMIN
        self.is_staff = is_admin
        self.is_superuser = is_admin
        super().save(*args, **kwargs)


class TokenScope(models.TextChoices):
    """A group of API calls that a token may make, provided that its user's role allows them too."""

    PREDICT = "predict", "Predict, annotate and rewrite"
    FEEDBACK = "feedback", "Send contexts to the editors"
    MONITOR = "monitor", "Read the metrics, if its role is admin"
    READ = "read", "Read whatever else its role may"
    WRITE = "write", "Change whatever else its role may"


def get_default_scopes() -> list[str]:
    return TokenScope.values


class Token(models.Model):
    """An API token. Only the SHA-256 digest of its secret is stored; a fast hash is enough for 256 random bits."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    prefix = models.CharField(max_length=12, editable=False)  # the start of the secret, which identifies it in lists
    scopes = models.JSONField(default=get_default_scopes, help_text="They narrow what the user's role allows.")
    rate_limit = _build_count_field("calls a minute", default=600_000, min_value=1, max_value=100_000_000)
    # The rate limiter's shared counter: the minute of the latest call, and the number of calls in that minute.
    minute = models.PositiveIntegerField(default=0, editable=False, help_text="Of its last call, counted from 1970.")
    calls = models.PositiveIntegerField(default=0, editable=False, help_text="In that minute.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.prefix}…"

    @property
    def last_used_at(self) -> datetime | None:
        """The start of the minute of the latest call, or None if the token has never been used."""
        return datetime.fromtimestamp(60 * self.minute, UTC) if self.minute else None

    @staticmethod
    def hash_secret(secret: str) -> str:
        """Return the `digest` of the token that has this `secret`."""
        return hashlib.sha256(secret.encode()).hexdigest()

    @classmethod
    def issue_for_user(cls, user: User, scopes: list[str] | None = None, rate_limit: int | None = None) -> str:
        """Create a token for `user` and return its secret. If `scopes` or `rate_limit` is None, it has the default."""
        secret = "cs_" + secrets.token_urlsafe(32)
        token = cls(user=user, digest=cls.hash_secret(secret), prefix=secret[:TOKEN_PREFIX_LENGTH])
        if scopes is not None:
            token.scopes = scopes
        if rate_limit is not None:
            token.rate_limit = rate_limit
        token.full_clean()
        token.save()
        return secret


def get_default_voters() -> list[str]:
    return list(TrainingSettings.voters)


def get_default_sources() -> list[str]:
    return ["local", "wikipedia"]


class SiteSettings(models.Model):
    """The single row of settings that admins can change at run time, through `update_site_settings`."""

    chosen_provider = models.CharField(max_length=60, blank=True, help_text="Blank follows ClearSense's own default.")
    extra_providers = models.JSONField(default=list, blank=True, help_text="Trained beside the default provider.")

    # How much to collect, and from where.
    training_documents = _build_count_field(
        "training documents for each meaning", default=24, min_value=1, max_value=1000
    )
    test_contexts = _build_count_field("test contexts for each meaning", default=10, min_value=0, max_value=1000)
    pool_size = _build_count_field("unlabelled contexts for each term", default=2000, min_value=0, max_value=20_000)
    natural_contexts = _build_count_field(
        "test contexts from the natural sample for each term", default=20, min_value=0, max_value=1000
    )
    sources = models.JSONField(default=get_default_sources, blank=True)
    contact = models.CharField(max_length=200, blank=True, validators=[validate_contact])
    wikipedia_url = models.CharField("Wikipedia URL", max_length=500, blank=True, validators=[validate_base_url])
    searxng_url = models.CharField("SearXNG URL", max_length=500, blank=True, validators=[validate_base_url])
    learn_per_hour = _build_count_field(
        "unknown terms learned on the fly each hour", default=0, min_value=0, max_value=1000
    )

    # The fields of `training_settings`.
    lda_topics = _build_count_field("LDA topics", default=TrainingSettings.lda_topics, min_value=2, max_value=200)
    lda_similarity = models.CharField(
        "LDA similarity", max_length=10, choices={"cosine": "Cosine", "kl": "Kullback-Leibler"}, default="cosine"
    )
    voters = models.JSONField(default=get_default_voters)
    stop_list = models.TextField("Duluth stop list", blank=True, max_length=20_000)
    drop_noisy = models.BooleanField("drop noisy documents", default=False)

    # The serving policy.
    error_cost = models.FloatField(default=1, help_text="What a wrong answer costs, if a right one gains 1.")
    abstains = models.BooleanField(default=False, help_text="Whether the default provider withholds doubtful answers.")

    target_accuracy = models.FloatField(
        default=0.9, validators=[validate_target_accuracy], help_text="For the terms that have none of their own."
    )

    has_demo = models.BooleanField(default=False, editable=False)

    class Meta:
        verbose_name_plural = "site settings"

    @classmethod
    def load(cls) -> Self:
        """Return the single row, creating it with the defaults on first use."""
        site_settings, _ = cls.objects.get_or_create(pk=1, defaults={"extra_providers": [BASELINE_PROVIDER]})
        return site_settings

    @staticmethod
    def get_environment_value(field_name: str) -> str:
        """Return the environment's value for `field_name`, one of `ENVIRONMENT_FIELDS`, or "" if it sets none."""
        return getattr(settings, field_name.upper())

    def get_effective_value(self, field_name: str) -> str:
        """Return the environment's value for `field_name`, one of `ENVIRONMENT_FIELDS`, or else the stored value."""
        return self.get_environment_value(field_name) or getattr(self, field_name)

    @property
    def training_settings(self) -> TrainingSettings:
        """The settings that providers receive with their training set."""
        return TrainingSettings(
            lda_topics=self.lda_topics,
            lda_similarity=cast(Literal["cosine", "kl"], self.lda_similarity),
            voters=tuple(self.voters),
            stop_list=tuple(self.stop_list.split()),
            drop_noisy=self.drop_noisy,
        )

    @property
    def default_provider(self) -> str:
        """The policy's provider. It answers requests which name none, for each term that has a model of it."""
        return self.chosen_provider or DEFAULT_PROVIDER

    @property
    def enabled_providers(self) -> list[str]:
        """The names of the providers to train, without duplicates and starting with the default provider."""
        return list(dict.fromkeys([self.default_provider, *self.extra_providers]))

    @property
    def min_confidence(self) -> float:
        """The confidence below which the policy abstains, or 0."""
        return compute_min_confidence(self.error_cost) if self.abstains else 0

    def format_values(self, field_names: Iterable[str]) -> FieldValues:
        """Return the values of `field_names` as text, for detecting and describing a change."""
        values = {}
        for field_name in field_names:
            if field_name == "extra_providers":
                values["list of enabled providers"] = ", ".join(sorted(self.enabled_providers))
            else:
                label = cast(models.Field, self._meta.get_field(field_name)).verbose_name
                values[f"setting “{label}”"] = _format_value(getattr(self, field_name))
        return values


def _format_value(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return ", ".join(value) if isinstance(value, list) else str(value)


class Revision(models.Model):
    """A single row that gets a new random value whenever the caches of `labeling.accounts.cache` are invalidated."""

    value = models.BigIntegerField()


class SecretKey(models.Model):
    """A single row with the `SECRET_KEY` that a cluster's web servers share if CLEARSENSE_SECRET_KEY is not set."""

    value = models.TextField()
