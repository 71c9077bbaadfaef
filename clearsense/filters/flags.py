"""Query-parameter filters for flags."""

from django_filters import rest_framework as filters

from labeling.inventory.models import Term
from labeling.judging.models import Flag, Study


class FlagFilter(filters.FilterSet):
    """Filters flags. `editor` is a username."""

    term = filters.ModelChoiceFilter("context__term", queryset=Term.objects.all())
    study = filters.ModelChoiceFilter("context__term__assignment__study", queryset=Study.objects.all())
    editor = filters.CharFilter("editor__username")
    open = filters.BooleanFilter("resolved_at", lookup_expr="isnull")

    class Meta:
        model = Flag
        fields = ["context"]
