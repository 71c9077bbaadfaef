"""`clearsense token`: create an API token and print its secret."""

from argparse import ArgumentParser
from typing import Any

from clearsense.management.base import ClearSenseCommand
from labeling.accounts.models import Role, TokenScope
from labeling.accounts.services import issue_token


class Command(ClearSenseCommand):
    help = "Print a new API token for a user, who is created if new."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("user", metavar="USER")
        parser.add_argument("--role", choices=Role.values, help="of a new user (default: client)")
        parser.add_argument("--scopes", nargs="+", choices=TokenScope.values, help="default: all that the role allows")
        parser.add_argument("--rate-limit", type=int, metavar="N", help="calls a minute")

    def handle(
        self, user: str, role: str | None, scopes: list[str] | None, rate_limit: int | None, **options: Any
    ) -> None:
        self.stdout.write(issue_token(user, role, scopes, rate_limit))
