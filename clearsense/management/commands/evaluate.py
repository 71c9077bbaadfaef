"""The command `clearsense evaluate`."""

import json
from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from clearsense.management.base import ClearSenseCommand
from labeling.accounts.models import validate_target_accuracy
from labeling.evaluation.coverage import Coverage
from labeling.evaluation.metrics import ACTIVE_MODELS, EvaluationMetrics, TableRow, find_test_sets
from labeling.evaluation.models import Run
from labeling.evaluation.verdicts import TermVerdict, load_selected_verdicts
from labeling.workflows.jobs import find_unscored_terms
from providers.registry import get_provider_class

CONSOLE_WIDTH_CHARS = 100


class Command(ClearSenseCommand):
    """Scores any unscored test contexts, then prints the accuracy on each test set as a table or as JSON."""

    help = "Print the served models' accuracy on each test set, or each term's verdict."

    def add_arguments(self, parser: ArgumentParser) -> None:
        selection = parser.add_mutually_exclusive_group()
        selection.add_argument("--provider", metavar="NAME", help="default: all trained providers")
        selection.add_argument(
            "--active",
            dest="provider",
            action="store_const",
            const=ACTIVE_MODELS,
            help="only what callers get who name no provider: each term's active model, with the policy",
        )
        selection.add_argument("--by-term", action="store_true", help="each term's verdict, for its active model")
        parser.add_argument(
            "--target-accuracy", type=float, metavar="SHARE", help="with --by-term, such as 0.9; default: as stored"
        )
        parser.add_argument(
            "--test-set", metavar="NAME", help="default: each test set; with --by-term, the best one of each term"
        )
        parser.add_argument("--json", action="store_true", help="print a list of rows as JSON")

    def handle(self, provider: str | None, test_set: str | None, **options: Any) -> None:
        if (target_accuracy := options["target_accuracy"]) is not None:
            if not options["by_term"]:
                raise CommandError("--target-accuracy needs --by-term.")
            validate_target_accuracy(target_accuracy)
        if provider and not Run.objects.filter(system=provider).exists():
            get_provider_class(provider)  # raises if the name is neither an imported system nor a provider
        test_sets = find_test_sets(test_set)
        if not test_sets:
            raise CommandError("There is no test set. Collect one, or import examples with --split test.")
        unscored_terms = find_unscored_terms()
        if unscored_terms:
            self.run_jobs("score", unscored_terms)

        if options["by_term"]:
            self._print_verdicts(load_selected_verdicts(test_set, target_accuracy=target_accuracy), options["json"])
            return

        metrics_by_set = [EvaluationMetrics(selected_set) for selected_set in test_sets]
        if not any(_has_results(metrics, provider) for metrics in metrics_by_set):
            raise CommandError(f"No tested term has a {provider or 'trained'} model. Run clearsense train first.")
        if options["json"]:
            rows = []
            for metrics in metrics_by_set:
                rows += [
                    row | {"is_complete": not metrics.unscored_term_ids}
                    for row in metrics.build_accuracy_rows(provider)
                ]
            self.stdout.write(json.dumps(rows, indent=2))
        else:
            for metrics in metrics_by_set:
                Console(width=CONSOLE_WIDTH_CHARS).print(_build_table(metrics, provider))

    def _print_verdicts(self, verdicts: list[TermVerdict], as_json: bool) -> None:
        if as_json:
            self.stdout.write(json.dumps([verdict.to_dict() for verdict in verdicts], indent=2))
        else:
            Console(width=CONSOLE_WIDTH_CHARS).print(_build_verdict_table(verdicts))


def _build_verdict_table(verdicts: list[TermVerdict]) -> Table:
    """Return a table with a row for each of `verdicts`."""
    caption = "The interval stays valid however often it is read. Needed: the further judgments that it probably takes."
    table = Table("Term", "Test set", "Verdict", caption=caption, box=box.SIMPLE_HEAD)
    for heading in ("Target", "Right", "Interval", "Needed"):
        table.add_column(heading, justify="right")
    for verdict in verdicts:
        table.add_row(
            Text(verdict.term_name),
            Text(str(verdict.test_set or "none")),
            verdict.outcome if verdict.is_trained else "not trained",
            f"{verdict.target_accuracy:.1%}",
            f"{verdict.correct:,} of {verdict.n:,}",
            f"{verdict.low:.1%} to {verdict.high:.1%}",
            f"{verdict.judgments_needed:,}",
        )
    return table


def _has_results(metrics: EvaluationMetrics, provider: str | None) -> bool:
    """Return whether `provider`, or any provider if it names none, has been scored in `metrics`."""
    return bool(metrics.providers) if not provider else provider in metrics.providers


def _build_table(metrics: EvaluationMetrics, provider: str | None) -> Table:
    """Return the accuracy table of `provider`, or of the active models and all providers if it is None."""
    table = Table(
        "Provider",
        "Mode",
        "Labels",
        title=Text(f"Test set: {metrics.test_set}"),
        title_justify="left",
        caption=Text(_describe_coverage(metrics.coverage) + _describe_fallbacks(metrics)),
        box=box.SIMPLE_HEAD,
    )
    for heading in ("n", "Accuracy", "95% interval", "Mean of terms"):
        table.add_column(heading, justify="right")
    if not provider:
        for row in metrics.build_accuracy_rows(ACTIVE_MODELS):
            _add_row(table, "What callers get", row)
        table.add_section()
    if provider != ACTIVE_MODELS:
        for row in metrics.build_accuracy_rows(provider):
            _add_row(table, row["provider"], row)
    return table


def _add_row(table: Table, name: str, row: TableRow) -> None:
    """Add the accuracy in `row` to `table`, with `name` in the first column."""
    table.add_row(
        Text(name),
        row["mode"],
        row["labels"],
        f"{row['n']:,}",
        f"{row['accuracy']:.1%}",
        f"{row['low']:.1%} to {row['high']:.1%}",
        f"{row['mean_accuracy']:.1%}",
    )


def _describe_fallbacks(metrics: EvaluationMetrics) -> str:
    """Return a sentence, after a space, for each provider in `metrics` that has a fallback model."""
    sentences = ""
    for provider in metrics.providers:
        if fallback := metrics.describe_fallbacks(provider):
            sentences += f" Without an encoder, {provider} is {fallback}."
    return sentences


def _describe_coverage(coverage: Coverage) -> str:
    """Return the table's caption, which says how many contexts the accuracy leaves out."""
    caption = (
        f"Of {coverage.context_count:,} contexts, {coverage.untrained_count:,} have no model. "
        f"Editorial figures also leave out {coverage.unjudged_count:,} not judged, "
        f"{coverage.cannot_tell_count:,} “cannot tell” and {coverage.disputed_count:,} disputed."
    )
    if coverage.training_overlap_count:
        caption += f" {coverage.training_overlap_count:,} overlap the training data, which flatters the models."
    if coverage.cut_overlap_count:
        caption += f" {coverage.cut_overlap_count:,} were cut out of the collected training data."
    if coverage.retired_count:
        caption += f" {coverage.retired_count:,} have a retired meaning, and count as “other”."
    if coverage.single_meaning_term_count:
        caption += f" Assumed figures leave out the terms with one meaning: {coverage.single_meaning_term_count:,}."
    if coverage.unscored_term_count:
        caption += f" The figures are incomplete. Terms not scored yet: {coverage.unscored_term_count:,}."
    return caption
