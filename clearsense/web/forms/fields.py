"""Form fields and widgets that several areas use."""

from typing import Any

from django import forms
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString


class LinesField(forms.CharField):
    """An optional textarea whose value is the list of its non-blank lines."""

    def __init__(self, *, rows: int = 2, placeholder: str = "", **options: Any) -> None:
        widget = forms.Textarea({"rows": rows, "placeholder": placeholder})
        super().__init__(required=False, widget=widget, **options)

    def prepare_value(self, value: Any) -> Any:
        """Join an initial list into lines. Submitted text is returned unchanged."""
        if isinstance(value, list):
            return "\n".join(str(item) for item in value)
        return value

    def clean(self, value: Any) -> list[str]:
        lines = super().clean(value).splitlines()
        return [line.strip() for line in lines if line.strip()]


class FastCheckboxSelectMultiple(forms.CheckboxSelectMultiple):
    """A checkbox list for thousands of choices. Django's own widget renders four templates for each choice."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        selected_values = set(self.format_value(value))
        checkbox_arguments = []
        for choice_value, label in self.choices:
            checked_attribute = " checked" if str(choice_value) in selected_values else ""
            checkbox_arguments.append((name, choice_value, checked_attribute, label))
        checkboxes = format_html_join(
            "", '<div><label><input type="checkbox" name="{}" value="{}"{}> {}</label></div>', checkbox_arguments
        )
        return format_html('<div id="{}">{}</div>', attrs["id"], checkboxes)
