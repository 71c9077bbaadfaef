"""Inviting users."""

import pytest

from labeling.accounts.services import invite_user
from labeling.core.exceptions import UserError


def test_a_username_that_differs_only_in_case_is_rejected(editor):
    with pytest.raises(UserError, match="already"):
        invite_user("Editor", "editor")
