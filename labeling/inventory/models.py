"""Database models for terms, meanings, seed phrases and query templates, with their field validators."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self, cast

from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator, URLValidator
from django.db import models
from django.db.models import Q
from django.utils import timezone

from labeling.accounts.models import validate_target_accuracy
from labeling.batches.models import StagedModel
from labeling.core.exceptions import UserError
from providers.labels import OTHER_MEANING_ID
from providers.text.abbreviations import is_long_form
from providers.text.mentions import MentionFinder
from providers.text.tokenization import normalize_name, split_words

# Editors can give these two answers for every term, so no meaning may have either name.
OTHER_NAME = "other"
CANNOT_TELL_NAME = "cannot tell"

RETIRED_STATUS = "retired"
MERGED_STATUS_PREFIX = "merged into "

DEFAULT_QUERY_TEMPLATE = '"{term}" {seed}'
MAX_NAME_LENGTH = 200
MAX_DESCRIPTION_LENGTH = 2000
MAX_GUIDELINES_LENGTH = 20_000
MAX_EXAMPLES = 10
MAX_EXAMPLE_LENGTH = 500
MAX_SPELLINGS = 50
"""The maximum number of other spellings of a term, of its excluded phrases, and of aliases of a meaning."""

_PLACEHOLDER_OR_BRACE_PATTERN = re.compile(r"\{[^{}]*\}|[{}]")
_SEARCH_WORD_PATTERN = re.compile(r'[^\W_][^\s"“”:|*?~\\()<>!]*')
"""A letter or digit, and what follows it up to whitespace or a character of search engine syntax."""
_BOOLEAN_OPERATOR_PATTERN = re.compile(r"\b(AND|OR|NOT)\b")


def validate_has_words(text: str) -> None:
    """Raise `ValidationError` if `text` has no letter or digit."""
    if not split_words(text):
        raise ValidationError(f"“{text}” needs at least one letter or digit.")


def validate_spellings(spellings: Any) -> None:
    """Raise `ValidationError` unless `spellings` is a list of at most `MAX_SPELLINGS` valid term names."""
    _validate_name_list(spellings, "term", "other spellings")


def validate_excluded_phrases(phrases: Any) -> None:
    """Raise `ValidationError` unless `phrases` is a list of at most `MAX_SPELLINGS` short texts with words."""
    _validate_name_list(phrases, "term", "excluded phrases")


def validate_aliases(aliases: Any) -> None:
    """Raise `ValidationError` unless `aliases` is a list of at most `MAX_SPELLINGS` valid term names."""
    _validate_name_list(aliases, "meaning", "aliases")


def validate_examples(examples: Any) -> None:
    """Raise `ValidationError` unless `examples` is a list of at most `MAX_EXAMPLES` short texts."""
    is_short_list = isinstance(examples, list) and len(examples) <= MAX_EXAMPLES
    if not is_short_list or not all(isinstance(text, str) and len(text) <= MAX_EXAMPLE_LENGTH for text in examples):
        raise ValidationError(f"Give at most {MAX_EXAMPLES} examples of at most {MAX_EXAMPLE_LENGTH} characters each.")


def _validate_name_list(names: Any, model_label: str, field_label: str) -> None:
    """Validate the list `names`. Error messages call it the `field_label` of a `model_label`."""
    if not isinstance(names, list) or not all(_is_short_string(name) for name in names):
        raise ValidationError(f"Give a list of {field_label} of at most {MAX_NAME_LENGTH} characters each.")
    if len(names) > MAX_SPELLINGS:
        raise ValidationError(f"A {model_label} can have at most {MAX_SPELLINGS} {field_label}.")
    for name in names:
        validate_has_words(name)


def _is_short_string(value: object) -> bool:
    return isinstance(value, str) and len(value) <= MAX_NAME_LENGTH


def validate_meaning_name(name: str) -> None:
    """Raise `ValidationError` if `name` is reserved: `OTHER_NAME` or `CANNOT_TELL_NAME`, in any letter case."""
    if normalize_name(name) in (OTHER_NAME, CANNOT_TELL_NAME):
        raise ValidationError(f"“{name}” is an answer that editors always have. Give the meaning another name.")


def validate_query_template(text: str) -> None:
    """Raise `ValidationError` unless `text` has the placeholders `{term}` and `{seed}` and no other braces."""
    if set(_PLACEHOLDER_OR_BRACE_PATTERN.findall(text)) != {"{term}", "{seed}"}:
        raise ValidationError(
            f"A template needs {{term}} and {{seed}} and no other braces, as in {DEFAULT_QUERY_TEMPLATE}."
        )


def _strip_search_operators(text: str) -> str:
    """Return `text` without search engine syntax: special characters are removed, and AND, OR and NOT lowercased."""
    plain_text = " ".join(_SEARCH_WORD_PATTERN.findall(text))
    return _BOOLEAN_OPERATOR_PATTERN.sub(lambda match: match[0].lower(), plain_text)


def build_unknown_term_error(name: str) -> UserError:
    """Return the error for a `name` that matches no term."""
    return UserError(f"There is no term “{name[:MAX_NAME_LENGTH]}”. Add or import it first.", "unknown_term")


class NamedModel(StagedModel):
    """An abstract model with a `name`, and a `key` derived from it for case-insensitive lookups."""

    name = models.CharField(max_length=MAX_NAME_LENGTH)
    key = models.TextField(editable=False)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.normalize_name()
        super().save(*args, **kwargs)

    def normalize_name(self) -> None:
        """Collapse the whitespace in `name`, and set `key` from it. Call this before a bulk insert."""
        self.name = " ".join(self.name.split())
        self.key = normalize_name(self.name)

    def validate_unique_name(self, siblings: models.QuerySet[Any]) -> None:
        """Normalize the name, and raise `ValidationError` if another row in `siblings` has the same key."""
        self.normalize_name()
        duplicate = siblings.filter(key=self.key).exclude(pk=self.pk).first()
        if duplicate:
            raise ValidationError({"name": f"There is already a {self._meta.verbose_name} “{duplicate.name}”."})


class Term(NamedModel):
    """An ambiguous word or name, such as "queen". Binary mode answers whether a mention has its `target` meaning."""

    name = models.CharField(max_length=MAX_NAME_LENGTH, validators=[validate_has_words])
    language = models.CharField(
        max_length=3, default="en", validators=[RegexValidator(r"^[a-z]{2,3}\Z", "Use a code such as en or es.")]
    )
    category = models.CharField(max_length=100, blank=True)
    spellings = models.JSONField("other spellings", default=list, blank=True, validators=[validate_spellings])
    excluded_phrases = models.JSONField(default=list, blank=True, validators=[validate_excluded_phrases])
    meanings_complete = models.BooleanField(default=False)
    target = models.ForeignKey(
        "Meaning", models.SET_NULL, null=True, blank=True, related_name="+", verbose_name="target meaning"
    )
    target_accuracy = models.FloatField(
        null=True, blank=True, validators=[validate_target_accuracy], help_text="If it is null, the site's applies."
    )
    is_withheld = models.BooleanField(default=False, help_text="Callers get no answer until its verdict is “pass”.")
    guidelines = models.TextField(blank=True, max_length=MAX_GUIDELINES_LENGTH, help_text="Markdown, for editors.")
    changed_at = models.DateTimeField(
        default=timezone.now, editable=False, help_text="When its training documents, examples or labels last changed."
    )
    edited_at = models.DateTimeField(
        default=timezone.now, editable=False, help_text="When its own fields, meanings or seed phrases last changed."
    )

    class Meta:
        ordering = ["key"]
        constraints = [models.UniqueConstraint(fields=["key"], name="term_name")]

    def refresh_from_db(self, *args: Any, **kwargs: Any) -> None:
        super().refresh_from_db(*args, **kwargs)
        vars(self).pop("mention_finder", None)

    def clear_cached_meanings(self) -> None:
        """Discard the prefetched `meanings` and `mention_finder`, which are stale after a write."""
        getattr(self, "_prefetched_objects_cache", {}).pop("meanings", None)
        vars(self).pop("mention_finder", None)

    def clean(self) -> None:
        """Require a unique name, and a `target` that is one of this term's current meanings."""
        self.validate_unique_name(Term.all_objects.all())
        if self.target and (self.target.term_id != self.pk or self.target.retired):
            raise ValidationError({"target": "Choose one of this term's meanings."})

    @classmethod
    def get_by_names(cls, names: Iterable[str]) -> list[Self]:
        """Return the terms called `names`, or every term if `names` is empty. An unknown name raises `UserError`."""
        names_by_key = {normalize_name(name): name for name in names}
        if not names_by_key:
            return list(cls.objects.all())
        terms = list(cls.objects.filter(key__in=names_by_key))
        missing_keys = names_by_key.keys() - {term.key for term in terms}
        if missing_keys:
            raise build_unknown_term_error(names_by_key[min(missing_keys)])
        return terms

    @cached_property
    def mention_finder(self) -> MentionFinder:
        """The finder of this term's mentions in a text. It reads `meanings`, so prefetch those for many terms."""
        aliases: dict[str, int] = {}
        for meaning in self.get_current_meanings() if self.pk else ():
            aliases |= dict.fromkeys(meaning.aliases, meaning.pk)
        return MentionFinder([self.name, *self.spellings], aliases, self.excluded_phrases)

    @cached_property
    def query_template_texts(self) -> list[str]:
        """The texts of this term's query templates, or `DEFAULT_QUERY_TEMPLATE` if it has none."""
        return [template.text for template in self.query_templates.all()] or [DEFAULT_QUERY_TEMPLATE]

    @property
    def unseeded_query(self) -> str:
        """The web search query for the term alone, with no seed phrase."""
        return f'"{_strip_search_operators(self.name)}"'

    def build_queries(self, seed_phrase: str) -> list[str]:
        """Return one web search query for each query template, filled in with the term and `seed_phrase`."""
        plain_name = _strip_search_operators(self.name)
        plain_seed_phrase = _strip_search_operators(seed_phrase)
        return [
            template.format(term=plain_name, seed=plain_seed_phrase).strip() for template in self.query_template_texts
        ]

    def get_current_meanings(self) -> list[Meaning]:
        """Return the meanings that are not retired. It filters in Python, so prefetched `meanings` cost no query."""
        return [meaning for meaning in self.meanings.all() if not meaning.retired]

    def list_represented_meanings(self) -> list[tuple[Meaning, int]]:
        """Return each meaning that is current or merged into a current one, with the id of that current meaning."""
        meanings = self.meanings.all()
        replacements = map_replaced_meanings(meanings)
        pairs = [(meaning, replacements.get(meaning.pk, meaning.pk)) for meaning in meanings]
        return [(meaning, current_id) for meaning, current_id in pairs if current_id != OTHER_MEANING_ID]

    def map_long_forms(self) -> dict[str, int]:
        """Map each long form of this abbreviation to its current meaning's id. Those of merged meanings count too."""
        meaning_ids: dict[str, int] = {}
        for meaning, current_id in self.list_represented_meanings():
            meaning_ids |= dict.fromkeys(meaning.long_forms, current_id)
        return meaning_ids

    def find_meaning(self, name: str) -> Meaning | None:
        """Return the meaning, current or retired, that `name` stands for according to `index_meanings_by_key`."""
        return index_meanings_by_key(self.meanings.all()).get(normalize_name(name))


class Meaning(NamedModel):
    """One sense of a term.

    Labels and trained models refer to a meaning by id, so it is retired, never deleted, while its term exists. A merged
    meaning is retired too, and its `merged_into` is never itself merged. No two meanings of a term share a name.
    """

    term = models.ForeignKey(Term, models.CASCADE, related_name="meanings")
    name = models.CharField(max_length=MAX_NAME_LENGTH, validators=[validate_meaning_name])
    description = models.TextField(blank=True, max_length=MAX_DESCRIPTION_LENGTH)
    link = models.CharField(max_length=2000, blank=True, validators=[URLValidator(["http", "https"])])
    aliases = models.JSONField(default=list, blank=True, validators=[validate_aliases])
    examples = models.JSONField(
        default=list, blank=True, validators=[validate_examples], help_text="Sentences for editors. They never train."
    )
    retired = models.BooleanField(default=False)
    merged_into = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, editable=False, related_name="+")
    was_target = models.BooleanField(default=False, editable=False, help_text="At the time when it was retired.")
    former_names = models.JSONField(default=list, blank=True, editable=False, help_text="Oldest first.")

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["term", "key"], condition=Q(retired=False), name="meaning_name")]

    def clean(self) -> None:
        """Require a name that is unique among the term's current meanings."""
        if not self.retired:
            self.validate_unique_name(Meaning.all_objects.filter(term_id=self.term_id, retired=False))

    @property
    def status(self) -> str:
        """`RETIRED_STATUS`, or `MERGED_STATUS_PREFIX` and a name, or "" for a current meaning."""
        if self.merged_into:
            return f"{MERGED_STATUS_PREFIX}{self.merged_into.name}"
        return RETIRED_STATUS if self.retired else ""

    @property
    def long_forms(self) -> list[str]:
        """Those of its name and aliases that spell out its term, if that is an abbreviation. It reads `term`."""
        return [text for text in [self.name, *self.aliases] if is_long_form(self.term.name, text)]


def index_meanings_by_key(meanings: Iterable[Meaning]) -> dict[str, Meaning]:
    """Map each normalized name that one of a term's `meanings` has, or has had, to the meaning that it stands for.

    The names of a merged meaning stand for the meaning that it was merged into. A present name takes precedence over a
    former one, and a current meaning over a retired one.
    """
    meanings = sorted(meanings, key=lambda meaning: not meaning.retired)  # later entries overwrite earlier ones
    meanings_by_id = {meaning.pk: meaning for meaning in meanings}
    by_former_key: dict[str, Meaning] = {}
    by_present_key = {}
    for meaning in meanings:
        successor = meanings_by_id[meaning.merged_into_id] if meaning.merged_into_id else meaning
        by_former_key |= dict.fromkeys(map(normalize_name, meaning.former_names), successor)
        by_present_key[meaning.key] = successor
    return by_former_key | by_present_key


def map_replaced_meanings(meanings: Iterable[Meaning]) -> dict[int, int]:
    """Map the id of each retired or merged one of `meanings` to the id that counts in its place.

    That is the id of the current meaning that it was merged into, or else `OTHER_MEANING_ID`. `meanings` must include
    all retired meanings of their terms.
    """
    retired_meanings = {meaning.pk: meaning for meaning in meanings if meaning.retired}
    replacements = {}
    for meaning_id, meaning in retired_meanings.items():
        successor_id = meaning.merged_into_id
        has_no_successor = successor_id is None or successor_id in retired_meanings
        replacements[meaning_id] = OTHER_MEANING_ID if has_no_successor else cast(int, successor_id)
    return replacements


class SeedPhrase(StagedModel):
    """Words that occur near a term when it has one meaning. Documents that they find get it as their assumed label."""

    meaning = models.ForeignKey(Meaning, models.CASCADE, related_name="seed_phrases")
    text = models.CharField(max_length=MAX_NAME_LENGTH, validators=[validate_has_words])

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["meaning", "text"], name="seed_phrase_text")]

    def __str__(self) -> str:
        return self.text


class QueryTemplate(models.Model):
    """A format string that turns a term and a seed phrase into a web search query, such as `"{term}" {seed}`."""

    term = models.ForeignKey(Term, models.CASCADE, related_name="query_templates")
    text = models.CharField(max_length=MAX_NAME_LENGTH, validators=[validate_query_template])

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["term", "text"], name="query_template_text")]

    def __str__(self) -> str:
        return self.text
