"""Rendering users' Markdown, and choosing the direction of their text."""

import pytest
from django.template import Context, Template

from clearsense.safe_markdown import render_markdown
from clearsense.text_direction import detect_text_direction


def test_the_filter_renders_markdown_below_the_headings_of_the_page():
    html = Template("{{ text|markdown }}").render(Context({"text": "# Rules\n**One**\ntwo"}))
    assert html == (
        '<div class="markdown"><h3 dir="auto">Rules</h3>\n<p dir="auto"><strong>One</strong><br>\ntwo</p>\n</div>'
    )


@pytest.mark.parametrize(
    ("text", "forbidden_html"),
    [
        ("<script>alert(1)</script>", "<script"),
        ("![a](https://example.org/a.png)", "<img"),
        ("[a](javascript:alert(1))", "<a"),
        ("| a |\n|--:|\n| 1 |", "style="),
    ],
)
def test_markdown_cannot_add_script_images_or_style(text, forbidden_html):
    assert forbidden_html not in render_markdown(text)


@pytest.mark.parametrize(
    ("text", "expected_direction"),
    [
        ("הלהקה queen הופיעה אתמול", "rtl"),
        ("queen הופיעה אתמול", "rtl"),
        ("שלום is how the queen greets", "ltr"),
        ("", "ltr"),
    ],
)
def test_the_direction_is_that_of_most_letters(text, expected_direction):
    assert detect_text_direction(text) == expected_direction
