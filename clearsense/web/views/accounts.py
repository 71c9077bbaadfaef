"""Pages for logging in, setting passwords, and managing people and API tokens."""

from typing import cast

from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth import views as auth_views
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.contrib.messages.views import SuccessMessageMixin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from clearsense.links import build_password_link
from clearsense.web.decorators import allow_roles
from clearsense.web.forms.accounts import FirstAdminForm, InvitationForm, TokenForm, simplify_password_help
from clearsense.web.forms.errors import add_errors_to_form
from labeling.accounts.models import Role, Token, TokenScope, User
from labeling.accounts.services import (
    ExpiredSetupKeyError,
    create_first_admin,
    find_user_by_password_key,
    invite_user,
    is_valid_setup_key,
    issue_token,
    needs_first_admin,
    set_user_active,
)
from labeling.core.exceptions import UserError

HOME_URL_NAME_BY_ROLE: dict[str, str] = {Role.ADMIN: "terms", Role.EDITOR: "judge"}
INITIAL_TOKEN_SCOPES = [TokenScope.PREDICT, TokenScope.FEEDBACK, TokenScope.READ]


class ChangePasswordView(SuccessMessageMixin, auth_views.PasswordChangeView):
    """Django's view for changing one's own password, with a shorter help text."""

    template_name = "accounts/change_password.html"
    success_url = reverse_lazy("password")
    success_message = "Your password has been changed."

    def get_form(self, form_class: type | None = None) -> PasswordChangeForm:
        return simplify_password_help(super().get_form(form_class))


log_in = auth_views.LoginView.as_view(
    template_name="accounts/login.html",
    extra_context={"needs_first_admin": needs_first_admin},  # the template calls the function
)
log_out = auth_views.LogoutView.as_view()
change_password = allow_roles(*Role)(ChangePasswordView.as_view())


@allow_roles(*Role)
def show_home_page(request: HttpRequest) -> HttpResponse:
    """Redirect an admin or an editor to the start page of their role, and show a client where to find the API."""
    role = cast(User, request.user).role
    if role in HOME_URL_NAME_BY_ROLE:
        return redirect(HOME_URL_NAME_BY_ROLE[role])
    return render(request, "accounts/client_home.html")


@never_cache
def set_up_first_admin(request: HttpRequest, key: str) -> HttpResponse:
    """Create the first admin and log them in. `key` comes from the link that `clearsense start` prints."""
    if not is_valid_setup_key(key):
        return _render_expired_setup_link(request)
    form = FirstAdminForm(request.POST or None)
    if not form.is_valid():
        return render(request, "accounts/setup.html", {"form": simplify_password_help(form)})
    values = form.cleaned_data
    try:
        admin = create_first_admin(key, values["username"], values["password1"], values["contact"])
    except ExpiredSetupKeyError:  # a concurrent request has used the link
        return _render_expired_setup_link(request)
    login(request, admin)
    return redirect("home")


def _render_expired_setup_link(request: HttpRequest) -> HttpResponse:
    return render(request, "accounts/expired_link.html", {"needs_first_admin": needs_first_admin()}, status=410)


@never_cache
def set_password(request: HttpRequest, key: str) -> HttpResponse:
    """Let the user for whom the password link with `key` was made choose a password, and log them in."""
    user = find_user_by_password_key(key)
    if user is None:
        return render(request, "accounts/expired_link.html", {"is_password_link": True}, status=410)
    form = SetPasswordForm(user, request.POST or None)
    if form.is_valid():
        form.save()
        login(request, user)
        return redirect("home")
    context = {"form": simplify_password_help(form), "username": user.username}
    return render(request, "accounts/set_password.html", context)


@allow_roles(Role.ADMIN)
@never_cache
def list_or_invite_people(request: HttpRequest) -> HttpResponse:
    """List the editors and admins. A POST invites a person and shows their password link."""
    form = InvitationForm(request.POST or None)
    if form.is_used(request.session):
        messages.info(request, "That person has been invited already. For another link, use their “Password link”.")
        return redirect("people")
    if form.is_valid():
        with add_errors_to_form(form):
            user = invite_user(form.cleaned_data["username"], form.cleaned_data["role"])
            form.mark_used(request.session)
            return _render_people_page(request, InvitationForm(), link_recipient=user)
    return _render_people_page(request, form)


@allow_roles(Role.ADMIN)
@never_cache
@require_POST
def update_person(request: HttpRequest, user_id: int) -> HttpResponse:
    """Show a password link for the user (the button `link`), reactivate them (`restore`), or else deactivate them."""
    user = get_object_or_404(User, pk=user_id)
    if "link" in request.POST:
        return _render_people_page(request, InvitationForm(), link_recipient=user)
    try:
        set_user_active(user, is_active="restore" in request.POST, acting_user=cast(User, request.user))
    except UserError as error:
        messages.error(request, str(error))
    return redirect("people")


def _render_people_page(request: HttpRequest, form: InvitationForm, link_recipient: User | None = None) -> HttpResponse:
    """Render the people page, with a new password link if `link_recipient` is given.

    The link is part of the POST's own response, because a redirect would have to store it.
    """
    context = {
        "form": form,
        "people": User.objects.exclude(role=Role.CLIENT).order_by("-is_active", "username"),
        "link_recipient": link_recipient,
        "link": build_password_link(request, link_recipient) if link_recipient else None,
    }
    return render(request, "accounts/people.html", context)


@allow_roles(Role.ADMIN)
@never_cache
def list_or_create_tokens(request: HttpRequest) -> HttpResponse:
    """List the API tokens. A POST creates one and shows its secret at once; a redirect would have to store it."""
    blank_form = TokenForm(initial={"scopes": INITIAL_TOKEN_SCOPES})
    if request.method != "POST":
        return _render_tokens_page(request, blank_form)
    form = TokenForm(request.POST)
    if form.is_used(request.session):
        messages.info(request, "That token exists already, and is shown only once. If it is lost, revoke it.")
        return redirect("tokens")
    if form.is_valid():
        with add_errors_to_form(form):
            values = form.cleaned_data
            secret = issue_token(values["username"], values["role"], values["scopes"], values["rate_limit"])
            form.mark_used(request.session)
            return _render_tokens_page(request, blank_form, secret, owner=values["username"])
    return _render_tokens_page(request, form)


def _render_tokens_page(request: HttpRequest, form: TokenForm, secret: str = "", owner: str = "") -> HttpResponse:
    """Render the tokens page, with the `secret` of a token that has just been created for the user `owner`."""
    context = {"form": form, "tokens": Token.objects.select_related("user"), "secret": secret, "owner": owner}
    return render(request, "accounts/tokens.html", context)


@allow_roles(Role.ADMIN)
@require_POST
def revoke_token(request: HttpRequest, token_id: int) -> HttpResponse:
    """Delete the token and return to the list."""
    token = get_object_or_404(Token, pk=token_id)
    token.delete()
    messages.success(request, f"Revoked the token {token} of {token.user}.")
    return redirect("tokens")
