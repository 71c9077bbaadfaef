"""Forms for the first admin, invitations and API tokens."""

from django import forms
from django.contrib.auth.forms import UserCreationForm

from clearsense.web.forms.configuration import CONTACT_HELP
from clearsense.web.forms.single_use import SingleUseForm
from labeling.accounts.models import Role, Token, TokenScope, User, validate_contact

PASSWORD_HELP = "At least 8 characters, not all digits, and neither a common password nor like your username."


def simplify_password_help[FormType: forms.BaseForm](form: FormType) -> FormType:
    """Replace Django's list of password rules on `form` with `PASSWORD_HELP`, and return `form`."""
    # Django names the fields `password1` and `password2`, with the prefix `new_` on some forms.
    for field_name, field in form.fields.items():
        if field_name.endswith("password1"):
            field.help_text = PASSWORD_HELP
        elif field_name.endswith("password2"):
            field.label = "The same again"
            field.help_text = ""
    return form


class FirstAdminForm(UserCreationForm):
    """The first admin's username and password, and the contact address that web sources need."""

    contact = forms.CharField(
        label="Contact (optional)",
        required=False,
        max_length=200,
        validators=[validate_contact],
        help_text=f"{CONTACT_HELP} It switches Wikipedia on.",
    )

    class Meta:
        model = User
        fields = ["username"]
        help_texts = {"username": ""}
        widgets = {"username": forms.TextInput({"autocomplete": "username"})}


class InvitationForm(SingleUseForm):
    """The username and role of a person to invite."""

    username = forms.CharField(label="Username", max_length=150)
    role = forms.ChoiceField(
        choices=[(role.value, role.label) for role in (Role.EDITOR, Role.ADMIN)],
        help_text="Editors only judge. Admins run everything.",
    )


class TokenForm(SingleUseForm, forms.ModelForm):
    """The arguments of `issue_token`."""

    username = forms.CharField(
        label="Name", max_length=150, help_text="Such as search-service. A new name creates a user."
    )
    role = forms.ChoiceField(choices=[(role.value, role.label) for role in (Role.CLIENT, Role.EDITOR, Role.ADMIN)])
    scopes = forms.MultipleChoiceField(label="It may", choices=TokenScope.choices, widget=forms.CheckboxSelectMultiple)

    class Meta:
        model = Token
        fields = ["username", "role", "scopes", "rate_limit"]
