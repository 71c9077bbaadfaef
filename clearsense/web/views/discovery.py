"""Pages for discovering a term's meanings, from proposed candidates and from contexts judged "other"."""

from typing import NamedTuple, cast

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.defaultfilters import pluralize

from clearsense.web.decorators import allow_roles
from clearsense.web.forms.discovery import CandidateFormSet, MeaningAssignmentForm
from clearsense.web.forms.errors import add_errors_to_form, show_errors_as_messages
from clearsense.web.highlighting import EXCERPT_RADIUS_CHARS
from clearsense.web.term_tabs import get_term_status_or_404, render_term_tab
from clearsense.web.views.inventory import render_term_overview
from labeling.accounts.models import Role, User
from labeling.core.exceptions import UserError
from labeling.corpus.models import Context, Verdict
from labeling.discovery.context_groups import ContextGroup
from labeling.inventory.models import Term
from labeling.judging.models import Judgment
from labeling.workflows.meaning_assignment import AssignmentResult, ContextSelection, assign_meaning
from labeling.workflows.meanings import adopt_candidates_and_learn
from labeling.workflows.other_answers import group_other_answers
from labeling.workflows.other_labels import group_other_contexts
from providers.text.mentions import MarkedContext, extract_window

EXAMPLES_PER_MODEL_GROUP = 4


class ContextRow(NamedTuple):
    """One context of a `GroupCard`, with the `field_name` and `value` of its checkbox."""

    context: Context
    excerpt: MarkedContext
    field_name: str
    value: int | None
    is_ticked: bool
    is_disputed: bool
    answers: list[tuple[Judgment, str]]
    """Each current judgment with its answer as text."""


class GroupCard(NamedTuple):
    """A group of similar contexts, for `discovery/includes/context_group.html`. `rows` may be only the most typical."""

    words: list[str]
    context_count: int
    rows: list[ContextRow]


@allow_roles(Role.ADMIN)
def choose_candidates(request: HttpRequest, term_id: int) -> HttpResponse:
    """Adopt a term's ticked candidates as meanings, or delete all its candidates if `dismiss` is posted."""
    term = get_object_or_404(Term.objects, pk=term_id)
    if request.method != "POST":  # a refused submission is shown at this URL, so a browser may load it
        return redirect("term", term.pk)
    if "dismiss" in request.POST:
        with show_errors_as_messages(request):
            adopt_candidates_and_learn(term, [])
        return redirect("term", term.pk)

    formset = CandidateFormSet(request.POST, queryset=term.candidates.all())
    if not formset.matches_stored_candidates():
        messages.error(request, "The proposed meanings have changed meanwhile, so none was added.")
        return redirect("term", term.pk)
    if formset.is_valid():
        try:
            adopt_candidates_and_learn(term, formset.get_ticked_candidates())
        except ValidationError as error:
            formset.non_form_errors().extend(error.messages)
        except UserError as error:
            formset.non_form_errors().append(str(error))
        else:
            return redirect("term", term.pk)
    return render_term_overview(request, term.pk, formset)


@allow_roles(Role.ADMIN)
def review_other_contexts(request: HttpRequest, term_id: int) -> HttpResponse:
    """Show the tab with a term's "other" contexts in groups, and on POST give the ticked ones a meaning."""
    term = get_object_or_404(Term.objects, pk=term_id)
    form = MeaningAssignmentForm(request.POST or None, term)
    if form.is_valid():
        with add_errors_to_form(form):
            result = assign_meaning(
                cast(User, request.user),
                form.get_meaning(),
                form.get_selection(),
                seed_phrases=form.cleaned_data["seed_phrases"],
                reopen=form.cleaned_data["action"] == "reopen",
                retrain=term.versions.exists(),
            )
            messages.success(request, _describe_assignment(result, form))
            return redirect("term", term_id)

    groups = group_other_contexts(term)
    model_groups = group_other_answers(term)
    selection = form.get_selection() if form.is_bound else _get_initial_selection(groups)
    meaning_names = dict(term.meanings.values_list("id", "name"))
    tab_context = {
        "form": form,
        "groups": [_build_group_card(group, selection, meaning_names) for group in groups],
        "model_groups": [
            _build_group_card(group, selection, meaning_names, EXAMPLES_PER_MODEL_GROUP) for group in model_groups
        ],
    }
    return render_term_tab(request, get_term_status_or_404(term_id), "discovery/other_contexts.html", tab_context)


def _describe_assignment(result: AssignmentResult, form: MeaningAssignmentForm) -> str:
    """Return the message that says what the submission of `form` did."""
    sentences = []
    if not form.cleaned_data["meaning"]:
        sentences.append(f"Added “{result.meaning}”.")
    if result.reopened_count:
        sentences.append(f"{_format_context_count(result.reopened_count)} went back to the editors.")
    if result.labelled_count:
        sentence = f"{_format_context_count(result.labelled_count)} got the label “{result.meaning}”"
        if form.cleaned_data["action"] == "reopen":
            pronoun = pluralize(result.labelled_count, "it,them")
            sentence += f", because editors disagree on {pronoun} or the term's study does not offer {pronoun}"
        sentences.append(f"{sentence}.")
    if result.ignored_count:
        verb = pluralize(result.ignored_count, "was,were")
        sentences.append(f"{_format_context_count(result.ignored_count)} had changed meanwhile, and {verb} left alone.")
    if result.job:
        sentences.append("The term is retraining.")
    return " ".join(sentences)


def _format_context_count(count: int) -> str:
    return f"{count} context{pluralize(count)}"


def _get_initial_selection(groups: list[ContextGroup]) -> ContextSelection:
    """Return the undisputed contexts of the only one of `groups`. Several groups may be several meanings."""
    if len(groups) != 1:
        return ContextSelection()
    return ContextSelection({context.pk for context in groups[0].contexts if not _is_disputed(context)})


def _get_current_judgments(context: Context) -> list[Judgment]:
    """Return the current ones of the prefetched judgments of `context`. An unlabelled context has none."""
    return [judgment for judgment in context.judgments.all() if judgment.current] if context.verdict else []


def _is_disputed(context: Context) -> bool:
    """Return whether editors disagree on `context`, even if a ruling has settled it."""
    choices = {judgment.choice for judgment in _get_current_judgments(context)}
    return context.verdict == Verdict.DISPUTED or len(choices) > 1


def _build_group_card(
    group: ContextGroup, selection: ContextSelection, meaning_names: dict[int, str], max_rows: int | None = None
) -> GroupCard:
    rows = [_build_context_row(context, selection, meaning_names) for context in group.contexts[:max_rows]]
    return GroupCard(group.words, len(group.contexts), rows)


def _build_context_row(context: Context, selection: ContextSelection, meaning_names: dict[int, str]) -> ContextRow:
    """Return the row of `context`, which is ticked if it is in `selection`. An unsaved one is named by its document."""
    is_stored = context.pk is not None
    value = context.pk if is_stored else context.document_id
    answers = []
    for judgment in _get_current_judgments(context):
        chosen_names = [meaning_names[meaning_id] for meaning_id in judgment.meanings]
        answers.append((judgment, ", ".join(chosen_names) or judgment.verdict))
    return ContextRow(
        context=context,
        excerpt=extract_window(context.marked_text, EXCERPT_RADIUS_CHARS),
        field_name="contexts" if is_stored else "documents",
        value=value,
        is_ticked=value in (selection.context_ids if is_stored else selection.document_ids),
        is_disputed=_is_disputed(context),
        answers=answers,
    )
