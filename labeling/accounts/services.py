"""Creating users and API tokens, the one-time links that set passwords, and updating the site settings."""

from typing import Any

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.tokens import default_token_generator
from django.core.signing import BadSignature, TimestampSigner
from django.db import transaction

from labeling.accounts.cache import cache_until_invalidated
from labeling.accounts.models import Role, SecretKey, SiteSettings, Token, User
from labeling.core.exceptions import UserError
from providers.registry import get_provider_class

SETUP_KEY_LIFETIME_SECONDS = 24 * 3600
SETUP_KEY_SALT = "setup"
MAX_USER_ID_DIGITS = 18  # any number of this length fits a 64-bit column


class ExpiredSetupKeyError(UserError):
    """The key of the setup link is invalid or too old, or the first admin exists already."""


def build_user_without_password(username: str, role: str) -> User:
    """Return a validated, unsaved user, who cannot log in until a password is set."""
    user = User(username=username, role=role)
    user.set_unusable_password()
    user.full_clean()
    # Imports match usernames case-insensitively, so they could not tell two such users apart.
    if existing_user := User.objects.filter(username__iexact=user.username).first():
        raise UserError(
            f"There is already a user “{existing_user}”. Choose a name that differs by more than letter case."
        )
    return user


def invite_user(username: str, role: str) -> User:
    """Create a user without a password, who sets one through a link with `create_password_key`'s key."""
    user = build_user_without_password(username, role)
    user.save()
    return user


@transaction.atomic
def set_user_active(user: User, is_active: bool, acting_user: User) -> None:
    """Activate or deactivate `user` on behalf of `acting_user`, and return their leased contexts to the queue.

    A deactivated user cannot log in or use their tokens. Their judgments are kept.
    """
    if user == acting_user:
        raise UserError("You cannot remove yourself. Ask another admin.")
    user.is_active = is_active
    user.save()
    user.leases.all().delete()


@transaction.atomic
def issue_token(username: str, role: str | None, scopes: list[str] | None = None, rate_limit: int | None = None) -> str:
    """Create an API token for `username` and return its secret.

    A user who does not exist is created with `role`, or as a client if `role` is None. An existing user's role is never
    changed.
    """
    user = User.objects.filter(username=username).first()
    if user is None:
        user = build_user_without_password(username, role or Role.CLIENT)
        user.save()
    elif role and role != user.role:
        raise UserError(f"{username} already has the role {user.role}. Leave out the role, or choose another name.")
    elif not user.is_active:
        raise UserError(f"{username} is deactivated, so a token would not work.")
    return Token.issue_for_user(user, scopes, rate_limit)


@cache_until_invalidated
def get_active_token(digest: str) -> Token:
    """Return the token with `digest`. Raises `Token.DoesNotExist` if there is none or its user is deactivated."""
    return Token.objects.select_related("user").get(digest=digest, user__is_active=True)


def get_shared_secret_key(local_key: str) -> str:
    """Return the secret key in the database, storing `local_key` there if this is the first web server to ask.

    With different keys, a session from one web server would be invalid on another.
    """
    secret_key, _ = SecretKey.objects.get_or_create(pk=1, defaults={"value": local_key})
    return secret_key.value


def needs_first_admin() -> bool:
    """Return whether no admin has a password yet."""
    return not User.objects.filter(role=Role.ADMIN).exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX).exists()


def create_setup_key() -> str:
    """Return a signed key for the link at which the first admin is created."""
    return TimestampSigner(salt=SETUP_KEY_SALT).sign("admin")


def is_valid_setup_key(key: str) -> bool:
    """Return whether `key` is correctly signed and has not expired, and no admin has a password yet."""
    try:
        TimestampSigner(salt=SETUP_KEY_SALT).unsign(key, max_age=SETUP_KEY_LIFETIME_SECONDS)
    except BadSignature:
        return False
    return needs_first_admin()


@transaction.atomic
def create_first_admin(setup_key: str, username: str, password: str, contact: str = "") -> User:
    """Create the first admin, and store `contact` in the site settings if it is not empty.

    Raises `ExpiredSetupKeyError` unless `setup_key` is valid.
    """
    # Locking the settings row serializes concurrent calls, so that the second finds the key used.
    load_locked_settings()
    if not is_valid_setup_key(setup_key):
        raise ExpiredSetupKeyError("This setup link no longer works.")
    if contact:
        update_site_settings(contact=contact)
    return User.objects.create_user(username, password=password, role=Role.ADMIN)


def create_password_key(user: User) -> str:
    """Return a key for the link at which `user` sets a password. It is valid for three days, or until it is used."""
    return f"{user.pk}-{default_token_generator.make_token(user)}"


def find_user_by_password_key(key: str) -> User | None:
    """Return the active user for whom `create_password_key` made `key`, or None if `key` is invalid or has expired."""
    user_id, _, token = key.partition("-")
    is_valid_id = user_id.isascii() and user_id.isdigit() and len(user_id) <= MAX_USER_ID_DIGITS
    if not is_valid_id:
        return None
    user = User.objects.filter(pk=user_id, is_active=True).first()
    return user if default_token_generator.check_token(user, token) else None


def load_locked_settings() -> SiteSettings:
    """Lock the site settings until the current transaction ends, and return them. Lock any terms first."""
    return SiteSettings.objects.select_for_update().get(pk=SiteSettings.load().pk)


def update_site_settings(**values: Any) -> SiteSettings:
    """Validate and save `values`, keyed by the field names of `SiteSettings`, and return the updated settings.

    To change the providers or the policy, use `labeling.serving.policy`, which also updates what is served.
    """
    site_settings = SiteSettings.load()
    for field_name, value in values.items():
        setattr(site_settings, field_name, value)
    for provider_name in values.get("voters", []):
        get_provider_class(provider_name)  # raises for an unknown name
    site_settings.full_clean()
    site_settings.save(update_fields=values)
    return site_settings
