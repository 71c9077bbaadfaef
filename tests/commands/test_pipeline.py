"""The commands `collect`, `train`, `evaluate` and `predict`, and the command line's help."""

import json

import pytest
from django.core.management import CommandError, call_command

from labeling.accounts.models import SiteSettings
from tests.support import factories

pytestmark = pytest.mark.django_db


def test_evaluate_reports_accuracy_after_collect_and_train(queen, capsys):
    SiteSettings.objects.create(pk=1, natural_contexts=0)
    factories.create_queen_documents()
    call_command("collect")
    call_command("train", "QUEEN", provider="logistic", mode="binary")
    call_command("evaluate", json=True)
    [row] = json.loads(capsys.readouterr().out)
    assert row.items() >= {"provider": "logistic", "mode": "binary", "labels": "assumed", "n": 20}.items()
    assert row["low"] < row["accuracy"] == row["correct"] / 20 <= row["high"]
    assert "logistic" in SiteSettings.load().enabled_providers

    call_command("evaluate")
    assert f"{row['low']:.1%}" in capsys.readouterr().out


def test_one_failing_term_does_not_stop_the_others(queen):
    factories.create_queen_documents()
    factories.create_term("mole", {})
    with pytest.raises(CommandError, match=r"1 of 2 failed\. mole: .* no meanings"):
        call_command("collect")
    assert queen.hits.exists()


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["train", "zzyzx"], "no term “zzyzx”"),
        (["train", "--provider", "magic"], "no provider “magic”"),
        (["collect", "--source", "magic"], "no source “magic”"),
        (["evaluate"], "no test set"),
        (["predict", "missing.jsonl"], "missing.jsonl"),
        (["token", "not a name"], "valid username"),
    ],
)
def test_invalid_arguments_raise_an_error_that_names_the_cause(queen, arguments, expected_message):
    with pytest.raises(CommandError, match=expected_message):
        call_command(*arguments)


def test_predict_writes_a_line_for_each_row_and_fails_if_any_row_failed(trained_queen, tmp_path, capsysbinary):
    lines = ['{"term": "queen", "context": "queen album tour"}', "{broken", '{"term": "x", "context": "y"}']
    input_path = tmp_path / "rows.jsonl"
    input_path.write_text("\n".join(lines))
    with pytest.raises(CommandError, match="2 of 3 rows"):
        call_command("predict", str(input_path), provider="naive-bayes")

    output_lines = capsysbinary.readouterr().out.splitlines()
    prediction, malformed_result, unknown_term_result = [json.loads(line) for line in output_lines]
    assert prediction["meaning"] == "Band"
    assert prediction["provider"] == "naive-bayes"
    assert malformed_result["error"]["code"] == "invalid"
    assert unknown_term_result["error"]["code"] == "unknown_term"


def test_version_and_help_describe_clearsense_and_not_django(installation):
    assert installation.run("--version").stdout.startswith("ClearSense ")
    help_text = installation.run("--help").stdout
    assert "  train     Fit the enabled providers" in help_text
    assert "flush" not in help_text
