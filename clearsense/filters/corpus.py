"""Query parameter filters for lists of contexts."""

from django_filters import rest_framework as filters

from labeling.corpus.models import Context
from labeling.judging.models import Study


class ContextFilter(filters.FilterSet):
    """Filters contexts by their own fields, and by the `study` that their term is assigned to."""

    study = filters.ModelChoiceFilter("term__assignment__study", queryset=Study.objects.all())

    class Meta:
        model = Context
        fields = ["term", "split", "test_set", "document", "verdict", "waiting", "ruled", "gold"]
