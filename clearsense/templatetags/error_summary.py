"""The template tag behind `includes/form_errors.html`, which lists why a submission was refused."""

from typing import NamedTuple

from django import forms, template

register = template.Library()


class SummaryItem(NamedTuple):
    """One error. Without a visible field, it has no `label` and no `element_id` to link to."""

    message: str
    label: str = ""
    element_id: str = ""


@register.simple_tag(takes_context=True)
def list_form_errors(context: template.Context) -> list[SummaryItem]:
    """Return the errors of the template variable `form`, and then those of every formset in `context`."""
    items = []
    form = context.get("form")
    if isinstance(form, forms.BaseForm):
        items += _list_errors(form)
    for value in context.flatten().values():
        if issubclass(type(value), forms.BaseFormSet):  # `isinstance` would evaluate lazy objects
            items += _list_formset_errors(value)  # type: ignore[arg-type]
    return list(dict.fromkeys(items))


def _list_formset_errors(formset: forms.BaseFormSet) -> list[SummaryItem]:
    """Return the errors of `formset` and its forms. Labels are numbered, because every form has the same ones."""
    items = [SummaryItem(str(message)) for message in formset.non_form_errors()]
    for form_number, form in enumerate(formset, start=1):
        items += _list_errors(form, label_suffix=f" (entry {form_number})")
    return items


def _list_errors(form: forms.BaseForm, label_suffix: str = "") -> list[SummaryItem]:
    items = [SummaryItem(str(message)) for message in form.non_field_errors()]
    for field in form:
        for message in field.errors:
            if field.is_hidden:
                items.append(SummaryItem("The page was out of date. Reload it, and try again."))
                continue
            # A group of checkboxes or radio buttons has no single input, so the link leads to its error list.
            element_id = f"{field.auto_id}_error" if field.use_fieldset else field.id_for_label
            items.append(SummaryItem(str(message), f"{field.label}{label_suffix}", element_id))
    return items
