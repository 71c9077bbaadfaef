"""Issuing tokens, and creating the first admin."""

import pytest

from labeling.accounts.models import Role, SiteSettings, User
from labeling.accounts.services import ExpiredSetupKeyError, create_first_admin, create_setup_key, issue_token
from labeling.core.exceptions import UserError
from tests.support.factories import PASSWORD


def test_issuing_a_token_never_changes_a_role(editor):
    with pytest.raises(UserError, match="already has the role editor"):
        issue_token("editor", "admin")


def test_a_setup_key_creates_one_admin_and_stores_the_contact(db):
    setup_key = create_setup_key()
    admin = create_first_admin(setup_key, "lead", PASSWORD, contact="ops@example.org")
    assert admin.role == Role.ADMIN
    assert admin.check_password(PASSWORD)

    with pytest.raises(ExpiredSetupKeyError):
        create_first_admin(setup_key, "second", PASSWORD, contact="second@example.org")
    assert User.objects.get() == admin
    assert SiteSettings.load().contact == "ops@example.org"
