"""Query-parameter filters for studies, judgments and feedback."""

from django.db.models import Q, QuerySet
from django_filters import rest_framework as filters

from labeling.corpus.models import TestSet, Verdict
from labeling.inventory.models import Meaning, Term
from labeling.judging.models import Judgment, QuestionRound, Study


class StudyFilter(filters.FilterSet):
    """Filters studies by name, kind of work, or a term that they contain."""

    term = filters.ModelChoiceFilter("assignments__term", queryset=Term.objects.all())

    class Meta:
        model = Study
        fields = ["name", "work"]


class JudgmentFilter(filters.FilterSet):
    """Filters one editor's judgments."""

    term = filters.ModelChoiceFilter("context__term", queryset=Term.objects.all())
    study = filters.ModelChoiceFilter("context__term__assignment__study", queryset=Study.objects.all())
    test_set = filters.ModelChoiceFilter("context__test_set", queryset=TestSet.objects.all())
    question_round = filters.ModelChoiceFilter("context__questions__round", queryset=QuestionRound.objects.all())

    class Meta:
        model = Judgment
        fields = ["context", "verdict"]


class HistoryFilter(JudgmentFilter):
    """Filters the judgments of all editors. `editor` is a username."""

    editor = filters.CharFilter("editor__username")
    search = filters.CharFilter(method="filter_by_text", help_text="Text in the context, or in the judgment's note.")
    label = filters.CharFilter(
        method="filter_by_label",
        help_text="The context's editorial label: a meaning's name, “other”, “cannot tell” or “disputed”.",
    )
    gold = filters.BooleanFilter("context__gold")

    class Meta(JudgmentFilter.Meta):
        fields = [*JudgmentFilter.Meta.fields, "kind", "current", "by_program"]

    def filter_by_text(self, judgments: QuerySet[Judgment], name: str, text: str) -> QuerySet[Judgment]:
        # SQLite ignores the case of ASCII letters only.
        spellings = {text} if text.isascii() else {text, text.lower(), text.title(), text.capitalize(), text.upper()}
        condition = Q()
        for spelling in spellings:
            condition |= Q(context__text__icontains=spelling) | Q(note__icontains=spelling)
        return judgments.filter(condition)

    def filter_by_label(self, judgments: QuerySet[Judgment], name: str, label: str) -> QuerySet[Judgment]:
        if label in (Verdict.OTHER, Verdict.CANNOT_TELL, Verdict.DISPUTED):
            return judgments.filter(context__verdict=label)
        meaning_ids = Meaning.objects.filter(name=label).values_list("id", flat=True)
        return judgments.filter(context__meanings__in=[[meaning_id] for meaning_id in meaning_ids])


class FeedbackFilter(filters.FilterSet):
    """Filters feedback by the study of its term."""

    study = filters.ModelChoiceFilter("context__term__assignment__study", queryset=Study.objects.all())
