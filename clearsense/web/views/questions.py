"""Pages for a term's ten questions: answering them on the editors' page, and seeing what they changed."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from clearsense.web.decorators import allow_roles
from clearsense.web.forms.errors import show_errors_as_messages
from labeling.accounts.models import Role
from labeling.core.exceptions import UserError
from labeling.inventory.models import Term
from labeling.judging.models import MAX_NOTE_LENGTH, QuestionRound
from labeling.workflows.question_results import get_round_result
from labeling.workflows.questions import NoQuestionsError, finish_round, start_round
from providers.base import ProviderError


@allow_roles(Role.ADMIN)
@require_POST
def start_questions(request: HttpRequest, term_id: int) -> HttpResponse:
    """Start a round of questions about the term `term_id`, or continue the one in progress."""
    term = get_object_or_404(Term.objects, pk=term_id)
    try:
        start_round(term)
    except NoQuestionsError as error:
        return render(request, "questions/unavailable.html", {"term": term, "reason": str(error)})
    except (UserError, ProviderError) as error:
        messages.warning(request, str(error))
        return redirect("term", term_id)
    return redirect("term-questions", term_id)


@allow_roles(Role.ADMIN)
def show_questions(request: HttpRequest, term_id: int) -> HttpResponse:
    """Show the newest round of the term `term_id`: its open questions, its training's progress, or its result."""
    term = get_object_or_404(Term.objects, pk=term_id)
    question_round = term.question_rounds.first()
    if question_round is None:
        return redirect("term", term_id)
    state = question_round.state
    context = {"term": term, "round": question_round, "state": state}
    if state == QuestionRound.State.ASKING:
        if request.headers.get("HX-Request"):  # The progress page is polling a round that has been reopened.
            return HttpResponse(headers={"HX-Refresh": "true"})
        return render(request, "questions/ask.html", context | {"max_note_length": MAX_NOTE_LENGTH})
    result = get_round_result(question_round) if state == QuestionRound.State.DONE else None
    return render(
        request, "questions/result.html", context | {"job": question_round.get_training_job(), "result": result}
    )


@allow_roles(Role.ADMIN)
@require_POST
def finish_questions(request: HttpRequest, term_id: int) -> HttpResponse:
    """Train the term `term_id` with the answers so far, or again if the training of its newest round failed."""
    term = get_object_or_404(Term.objects, pk=term_id)
    if question_round := term.question_rounds.first():
        with show_errors_as_messages(request):
            finish_round(question_round)
    return redirect("term-questions", term_id)
