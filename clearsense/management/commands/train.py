"""`clearsense train`: save any training settings that are given, and train terms without a worker."""

from argparse import ArgumentParser, BooleanOptionalAction
from typing import Any

from django.core.management import CommandError

from clearsense.management.base import ParallelJobCommand
from labeling.accounts.services import update_site_settings
from labeling.inventory.models import Term
from labeling.serving.models import Mode

SETTING_NAMES = ("lda_topics", "lda_similarity", "voters", "stop_list", "drop_noisy")
"""The options that are saved in the fields of `SiteSettings` with the same names."""


class Command(ParallelJobCommand):
    help = "Fit the enabled providers, M-way, and binary where a term has a target meaning."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--provider", metavar="NAME", help="fit only this one, and enable it")
        parser.add_argument("--mode", choices=Mode.values, help="fit only this mode")
        settings_group = parser.add_argument_group("settings, which are kept for later training too")
        settings_group.add_argument("--lda-topics", type=int, metavar="K")
        settings_group.add_argument("--lda-similarity", choices=["cosine", "kl"])
        settings_group.add_argument(
            "--voters", type=lambda names: names.split(","), metavar="NAME,NAME", help="for vote"
        )
        settings_group.add_argument(
            "--stop-list", metavar="WORDS", help="for the Duluth systems; empty derives it from five terms"
        )
        settings_group.add_argument(
            "--drop-noisy", action=BooleanOptionalAction, help="drop documents on which NB and LDA disagree"
        )

    def handle(self, terms: list[str], provider: str | None, mode: str | None, **options: Any) -> None:
        selected_terms = Term.get_by_names(terms)
        if mode == Mode.BINARY and not terms:
            selected_terms = [term for term in selected_terms if term.target_id]
            if not selected_terms:
                raise CommandError("No term has a target meaning, which binary mode needs.")
        process_count = self.select_process_count(options["processes"], len(selected_terms))
        given_settings = {name: options[name] for name in SETTING_NAMES if options[name] is not None}
        update_site_settings(**given_settings)
        self.run_jobs("train", selected_terms, process_count, provider=provider, mode=mode)
