"""The forms for a study, and the filters of the history."""

from itertools import count
from typing import Any, ClassVar, cast

from django import forms
from django.http import QueryDict

from clearsense.web.forms.fields import FastCheckboxSelectMultiple
from labeling.accounts.models import Role, User
from labeling.corpus.models import TestSet, Verdict
from labeling.evaluation.verdicts import load_verdicts
from labeling.inventory.models import Term
from labeling.judging.models import Study
from labeling.judging.study_checks import StudyProblem, get_selectable_editors, list_study_problems
from providers.metrics.sequential import Outcome

_GOAL_DESCRIPTIONS = {
    Study.Work.VERDICT: "Each term stops as soon as it passes or fails its target accuracy.",
    Study.Work.MEASURE: "For the most exact figures, and for comparing providers.",
    Study.Work.IMPROVE: "Editors get the training contexts that would teach a model most, and it retrains.",
    Study.Work.BOTH: "Editors get the two in turn.",
}


class _EditorsField(forms.ModelMultipleChoiceField):
    def label_from_instance(self, user: Any) -> str:
        if not user.is_active:
            return f"{user} (removed)"
        return str(user) if user.role == Role.EDITOR else f"{user} ({user.role})"


class StudyPreviewForm(forms.ModelForm):
    """The settings of a study that determine its work. Validating it changes `instance`, and saves nothing."""

    terms = forms.ModelMultipleChoiceField(
        Term.objects.only("name"), widget=FastCheckboxSelectMultiple, error_messages={"required": "Tick a term."}
    )
    editors = _EditorsField(
        User.objects.all(),
        widget=forms.CheckboxSelectMultiple,
        required=False,
        help_text="With none ticked, every editor takes part.",
    )
    test_sets = forms.ModelMultipleChoiceField(
        TestSet.objects.all(),
        widget=forms.CheckboxSelectMultiple,
        required=False,
        help_text="With none ticked, each term uses its natural sample or imported set.",
    )

    class Meta:
        model = Study
        fields: ClassVar[list[str]] = [
            "work",
            "budget",
            "stops_early",
            "editors",
            "test_sets",
            "include_seed_sets",
            "overlap",
            "overlap_percent",
            "gold_percent",
        ]
        labels = {
            "work": "Goal",
            "budget": "Budget: contexts for each term",
            "stops_early": "Give up early on close calls",
            "include_seed_sets": "Also judge the sets that seed phrases found",
            "overlap": "Editors for each context",
            "overlap_percent": "On this share of contexts (%)",
            "gold_percent": "Gold contexts (%)",
        }
        help_texts = {
            "budget": "A term that is still undecided stops here. Contexts that were judged earlier count too.",
            "stops_early": "A term stops once the rest of its budget has less than a 10% chance of deciding it.",
            "include_seed_sets": "They flatter a model. A term that has no other set always uses its own.",
            "overlap": "Two or more show how well editors agree.",
            "overlap_percent": "The others get one editor.",
            "gold_percent": "Contexts with a known answer, mixed in to check editors.",
        }
        widgets = {"work": forms.RadioSelect, "guidelines": forms.Textarea({"rows": 5})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["budget"].required = False

    def clean_budget(self) -> int:
        """Return the stored budget if the field is empty, as it may be while another goal hides it."""
        budget = self.cleaned_data["budget"]
        return self.instance.budget if budget is None else budget

    def list_problems(self) -> list[StudyProblem]:
        """Return the problems of the study that this valid form describes."""
        values = self.cleaned_data
        return list_study_problems(self.instance, values["terms"], values["editors"], values["test_sets"])


class StudyForm(StudyPreviewForm):
    """All settings of a study. The view saves them with `save_study_and_start_training`."""

    class Meta(StudyPreviewForm.Meta):
        fields = ["name", *StudyPreviewForm.Meta.fields, "guidelines"]
        help_texts = StudyPreviewForm.Meta.help_texts | {
            "guidelines": "Editors see them while they judge. You can use Markdown."
        }
        error_messages = {"name": {"unique": "Another study has this name."}}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        cast(_EditorsField, self.fields["editors"]).queryset = get_selectable_editors(self.instance)
        self.fields["terms"].widget.choices = self._list_term_choices()

    def _list_term_choices(self) -> list[tuple[int, str]]:
        """Return each term's id and label, which names its study if that is another one."""
        rows = Term.objects.values_list("id", "name", "assignment__study", "assignment__study__name")
        return [
            (term_id, name if study_id in (None, self.instance.pk) else f"{name} (moves from {study_name})")
            for term_id, name, study_id, study_name in rows
        ]

    @property
    def goal_choices(self) -> list[tuple[Any, str]]:
        """The radio button of each goal, with its description."""
        return [(button, _GOAL_DESCRIPTIONS[button.data["value"]]) for button in self["work"]]

    def is_valid(self) -> bool:
        """Return whether the fields are valid, and describe a study that can work."""
        if super().is_valid():
            for problem in self.list_problems():
                if problem.is_error:
                    self.add_error(problem.field_name, problem.message)
        return super().is_valid()


class NewStudyQueryForm(forms.Form):
    """The query parameters that prefill the form for a new study."""

    goal = forms.ChoiceField(choices=Study.Work.choices, required=False)
    term = forms.ModelMultipleChoiceField(Term.objects.all(), required=False)

    def build_initial_values(self) -> dict[str, Any]:
        """Return values for `StudyForm` that can be saved as they are. Invalid parameters are ignored."""
        self.is_valid()
        goal = self.cleaned_data.get("goal") or Study.Work.VERDICT
        term_ids = [term.pk for term in self.cleaned_data.get("term", ())] or _suggest_term_ids(goal)
        return {"name": _suggest_name(), "work": goal, "terms": term_ids, "include_seed_sets": False}


def _suggest_name() -> str:
    taken_names = set(Study.objects.values_list("name", flat=True))
    names = (f"Study {number}" for number in count(len(taken_names) + 1))
    return next(name for name in names if name not in taken_names)


def _suggest_term_ids(goal: str) -> list[int]:
    """Return the terms that are in no study and have meanings. For a verdict, only the undecided ones."""
    judgeable_terms = Term.objects.filter(meanings__retired=False)
    free_terms = Term.objects.filter(assignment=None, pk__in=judgeable_terms)
    if goal != Study.Work.VERDICT:
        return list(free_terms.values_list("id", flat=True))
    return [verdict.term_id for verdict in load_verdicts(free_terms) if verdict.outcome == Outcome.UNDECIDED]


class HistoryFilterForm(forms.Form):
    """Renders the filters of the history page. `HistoryFilter` validates and applies them.

    The template writes the options of the terms itself, because Django's widget is slow for thousands.
    """

    search = forms.CharField(required=False, widget=forms.SearchInput({"placeholder": "Text or note"}))
    label = forms.ChoiceField(required=False, widget=forms.Select({"aria-label": "Label"}))
    gold = forms.ChoiceField(
        required=False,
        choices=[("", "Gold or not"), ("true", "Gold"), ("false", "Not gold")],
        widget=forms.Select({"aria-label": "Gold"}),
    )

    def __init__(self, query: QueryDict, term: Term | None) -> None:
        """Show the values of `query`. The labels to choose from include the meanings of `term`."""
        super().__init__(initial=query.dict())
        self.selected_term_id = term.pk if term else None
        self.term_choices = Term.objects.values_list("id", "name")
        labels = {verdict.value: verdict.label.capitalize() for verdict in Verdict if verdict != Verdict.MEANING}
        if term:
            labels = {name: name for name in term.meanings.values_list("name", flat=True)} | labels
        if selected_label := query.get("label"):
            labels.setdefault(selected_label, selected_label)
        cast(forms.ChoiceField, self.fields["label"]).choices = [("", "Any label"), *labels.items()]
