"""Finds the settings with which a study cannot work."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from django.db.models import QuerySet

from labeling.accounts.models import Role, User
from labeling.corpus.models import Context, Split, TestSet
from labeling.inventory.models import Term
from labeling.judging.models import Study

JUDGING_ROLES = (Role.EDITOR, Role.ADMIN)


class StudyProblem(NamedTuple):
    """A reason why a study does not work as it is set."""

    field_name: str
    message: str
    is_error: bool = True
    """False if the study can start, and the problem can be solved while it runs."""


def can_judge(user: User) -> bool:
    """Return whether `user` can log in and judge."""
    return user.is_active and user.role in JUDGING_ROLES


def get_selectable_editors(study: Study | None) -> QuerySet[User]:
    """Return the active editors, and the members of `study` whatever has become of them.

    Dropping a member on saving could leave the study without any, which would open it to everyone.
    """
    editors = User.objects.filter(role=Role.EDITOR, is_active=True)
    if study and study.pk:
        editors |= User.objects.filter(pk__in=study.editors.all())
    return editors.order_by("username")


def list_study_problems(
    study: Study, terms: QuerySet[Term], editors: Collection[User], test_sets: Collection[TestSet]
) -> list[StudyProblem]:
    """Return the problems of `study`, saved or not, with these `terms`, `editors` and `test_sets`."""
    problems = list(_check_editors(study, editors))
    if study.gold_percent and not Context.objects.filter(term__in=terms, gold=True).exists():
        message = "These terms have no gold contexts. Mark some under History, import labels, or set the share to 0."
        problems.append(StudyProblem("gold_percent", message))
    if test_sets and Split.TEST in study.splits and not terms.filter(test_parts__test_set__in=test_sets).exists():
        problems.append(StudyProblem("test_sets", "The chosen test sets have no contexts of these terms."))
    return problems


def _check_editors(study: Study, editors: Collection[User]) -> Iterator[StudyProblem]:
    if editors:
        editor_count = sum(can_judge(editor) for editor in editors)
    else:
        editor_count = User.objects.filter(is_active=True, role__in=JUDGING_ROLES).count()
    if editors and not editor_count:
        yield StudyProblem("editors", "None of the chosen editors can judge any more. Choose others, or none for all.")
    elif study.overlap > max(editor_count, 1) and study.overlap_percent:
        advice = "Choose more editors" if editors else "Invite more editors"
        message = (
            f"A context needs {study.overlap} editors, but only {editor_count} can judge. {advice}, or ask for fewer."
        )
        yield StudyProblem("overlap", message, is_error=bool(editors))
