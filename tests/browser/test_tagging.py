"""Tagging an uploaded file in a browser, with a running server and worker."""

import json

from playwright.sync_api import expect

from tests.support.pages import click_button, click_link, create_account

TAGGING_TIMEOUT_MILLISECONDS = 90_000


def test_a_worker_tags_an_uploaded_file(installation, page, tmp_path):
    examples_path = tmp_path / "examples.csv"
    examples_path.write_text("term,context,meaning\nqueen,a pawn,Chess\nqueen,a tour,Band")
    installation.run("import", "examples", examples_path)
    installation.run("train", "queen", "--provider", "naive-bayes")
    installation.start()
    page.goto(installation.setup_url)
    create_account(page, "lead", "Create the account")

    rows = [{"term": "queen", "context": f"Move {number}: the queen takes a pawn."} for number in range(2000)]
    valid_lines = [json.dumps(row) for row in rows]
    upload_path = tmp_path / "moves.jsonl"
    upload_path.write_text("\n".join([*valid_lines, "{broken"]))

    click_link(page, "Tag a file")
    page.get_by_label("File").set_input_files(upload_path)
    page.get_by_label("Provider").select_option("naive-bayes")
    click_button(page, "Tag")
    with page.expect_download(timeout=TAGGING_TIMEOUT_MILLISECONDS) as download:
        page.get_by_role("link", name="Download").click(timeout=TAGGING_TIMEOUT_MILLISECONDS)
    expect(page.get_by_text("2,001 rows, of which 1 got an error.")).to_be_visible()

    command_output = installation.run("predict", upload_path, "--provider", "naive-bayes", check=False).stdout
    assert download.value.path().read_text() == command_output
    assert "Row 2001" in command_output.splitlines()[-1]

    page.once("dialog", lambda dialog: dialog.accept())
    click_button(page, "Delete")
    expect(page.get_by_text("moves.jsonl")).to_have_count(0)
