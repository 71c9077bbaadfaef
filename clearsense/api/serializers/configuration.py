"""Serializers for the site settings and the sources."""

from typing import Any

from drf_spectacular.utils import extend_schema_serializer
from rest_framework import serializers

from clearsense.api.schema import add_request_example
from clearsense.api.serializers.base import StrictModelSerializer
from labeling.accounts.models import ENVIRONMENT_FIELDS, SiteSettings
from labeling.corpus.sources.registry import list_source_names
from providers.registry import list_provider_names


def _build_choice_list_field(choices: list[str], **options: Any) -> serializers.ListField:
    """Return a field for a list whose items are among `choices`."""
    return serializers.ListField(child=serializers.ChoiceField(choices), max_length=len(choices), **options)


@add_request_example(training_documents=40, extra_providers=["naive-bayes"])
class SettingsSerializer(StrictModelSerializer):
    """The site settings, apart from the serving policy."""

    chosen_provider = serializers.ChoiceField(
        list_provider_names(), allow_blank=True, help_text="The default provider. Blank selects the recommended one."
    )
    extra_providers = _build_choice_list_field(list_provider_names(), help_text="Also trained and served.")
    voters = _build_choice_list_field([name for name in list_provider_names() if name != "vote"], allow_empty=False)
    sources = _build_choice_list_field(list_source_names())

    class Meta:
        model = SiteSettings
        exclude = ["id", "error_cost", "abstains", "has_demo"]

    def to_representation(self, instance: SiteSettings) -> dict[str, Any]:
        """Return the stored settings, with the environment's value wherever it overrides one."""
        effective_values = {field_name: instance.get_effective_value(field_name) for field_name in ENVIRONMENT_FIELDS}
        return super().to_representation(instance) | effective_values

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        """Reject a change to a field that the environment overrides. An unchanged value is accepted, but not saved."""
        for field_name in ENVIRONMENT_FIELDS:
            environment_value = SiteSettings.get_environment_value(field_name)
            if environment_value and field_name in attrs:
                requested_value = attrs.pop(field_name)
                if requested_value != environment_value:
                    message = f"CLEARSENSE_{field_name.upper()} sets this. Change it there."
                    raise serializers.ValidationError({field_name: message})
        return attrs


class SourceSerializer(serializers.Serializer):
    """An installed source of documents."""

    name = serializers.CharField()
    summary = serializers.CharField()
    chosen = serializers.BooleanField(help_text="Whether it is among the settings' `sources`.")


@extend_schema_serializer(component_name="Installed")
class InstalledSourcesSerializer(serializers.Serializer):
    """All installed sources."""

    sources = SourceSerializer(many=True)


@extend_schema_serializer(component_name="Check")
class SourceCheckSerializer(serializers.Serializer):
    """The result of testing a source."""

    works = serializers.BooleanField()
    message = serializers.CharField()
