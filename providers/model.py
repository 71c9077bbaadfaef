"""A fitted provider with the meanings that it tells apart, and its saved form.

A saved model is a NumPy `.npz` archive: the provider's arrays, plus `manifest`, which holds JSON. Loading runs no code
from the file, and the archive's checksums reveal damage.
"""

import io
import json
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from providers.base import Array, NoEncoderError, Provider, ProviderError, Scores, State
from providers.data import TrainingSet
from providers.explanation import WordAttribution, compute_word_attributions
from providers.glossary import Glossary
from providers.labels import ABSTAINED_ID, OTHER_MEANING_ID
from providers.registry import get_provider_class
from providers.text.mentions import MarkedContext, extract_window

FORMAT_VERSION = 2
MAX_UNCOMPRESSED_BYTES = 2**30


class UnreadableModelError(ProviderError):
    """A saved model is damaged, too large, or in a newer format."""


@dataclass(frozen=True)
class Model:
    """A fitted provider for one term and mode, with the meaning id of each column of its probabilities."""

    provider_name: str
    """The name of the provider that was asked for, even if a fallback was fitted."""
    provider: Provider
    meaning_ids: list[int]
    """The meaning id of each column of the probabilities. A tie goes to the earlier column."""
    target_column: int | None = None
    """Set for a binary model whose provider is M-way: `predict` keeps this column and sums the others."""
    fallback_provider_name: str = ""
    """The provider that was fitted instead, because no encoder was available."""
    warning: str = ""
    """Tells admins why the fallback was fitted."""
    glossary: Glossary | None = None
    """Set if the model reads whole documents, even if it holds no long form. Models of format 1 have none."""
    column_map: Array | None = None
    """Set only by `replace_meanings`, and never saved: a 0/1 matrix of shape (original columns, `meaning_ids`)."""

    @classmethod
    def train(cls, provider_name: str, data: TrainingSet, target_id: int | None = None) -> Self:
        """Fit the provider `provider_name` on `data`: the M-way model or, given `target_id`, the binary one.

        If the provider needs an encoder and none is available, fit a fallback that learns from words alone.
        """
        try:
            return cls._fit_provider(provider_name, data, target_id)
        except NoEncoderError as error:
            fallback_name = _choose_fallback_provider(data)
            fallback_data = data.get_cached_result(TrainingSet.add_descriptions_as_examples)
            model = cls._fit_provider(fallback_name, fallback_data, target_id)
            warning = f"It learned from words alone, which is less accurate. {error}"
            return replace(model, provider_name=provider_name, fallback_provider_name=fallback_name, warning=warning)

    @classmethod
    def _fit_provider(cls, provider_name: str, data: TrainingSet, target_id: int | None) -> Self:
        """Do what `train` does, without the fallback."""
        provider_class = get_provider_class(provider_name)
        if target_id is not None and not provider_class.predicts_other:
            data = data.convert_to_binary(target_id)
        data = data.get_cached_result(TrainingSet.sort_canonically)
        provider = data.get_cached_result(provider_class.fit)
        meaning_ids = [meaning.id for meaning in data.meanings]
        if not provider_class.predicts_other:
            return cls(provider_name, provider, meaning_ids)

        glossary = Glossary.from_meanings(data.term, data.meanings, data.meanings_complete)
        if target_id is not None:
            target_column = meaning_ids.index(target_id)
            return cls(provider_name, provider, [OTHER_MEANING_ID, target_id], target_column, glossary=glossary)
        if not data.meanings_complete:
            meaning_ids.append(OTHER_MEANING_ID)
        return cls(provider_name, provider, meaning_ids, glossary=glossary)

    def predict(self, contexts: Sequence[MarkedContext]) -> Scores:
        """Score `contexts`, each cut to the provider's reach. The columns are in the order of `meaning_ids`."""
        if not contexts:
            return Scores(np.zeros((0, len(self.meaning_ids))), np.zeros(0, bool))
        reach = self.provider.reach
        scores = self.provider.predict([extract_window(context, reach) for context in contexts])
        if self.target_column is not None:
            target_probabilities = scores.probabilities[:, self.target_column]
            other_probabilities = np.delete(scores.probabilities, self.target_column, axis=1).sum(axis=1)
            scores = scores._replace(probabilities=np.column_stack([other_probabilities, target_probabilities]))
        if self.column_map is not None:
            scores = scores._replace(probabilities=scores.probabilities @ self.column_map)
        return scores

    def replace_meanings(self, replacements: Mapping[int, int], target_id: int | None = None) -> Model:
        """Return a model that adds the probability of each meaning id in `replacements` to that of its replacement.

        Given `target_id`, every remaining meaning but that one is added to "other", which makes the model binary. The
        result is cached, and is this model itself if it has no column to replace.
        """
        cache_key = (target_id, *replacements.items())
        if cache_key not in self._replaced_models:
            self._replaced_models[cache_key] = self._build_replaced_model(replacements, target_id)
        return self._replaced_models[cache_key] or self

    @cached_property
    def _replaced_models(self) -> dict[tuple[Any, ...], Model | None]:
        """The results of `_build_replaced_model`. None stands for this model, to avoid a reference cycle."""
        return {}

    def _build_replaced_model(self, replacements: Mapping[int, int], target_id: int | None) -> Model | None:
        """Build the result of `replace_meanings`, or return None if no column is replaced."""
        column_ids = [replacements.get(meaning_id, meaning_id) for meaning_id in self.meaning_ids]
        if target_id is not None:
            column_ids = [target_id if meaning_id == target_id else OTHER_MEANING_ID for meaning_id in column_ids]
        if column_ids == self.meaning_ids:
            return None
        meaning_ids = list(dict.fromkeys(column_ids))
        column_map = np.equal.outer(column_ids, meaning_ids).astype(float)
        if self.column_map is not None:
            column_map = self.column_map @ column_map
        glossary = self.glossary and _replace_glossary_meanings(self.glossary, replacements)
        return replace(self, meaning_ids=meaning_ids, glossary=glossary, column_map=column_map)

    def select_meaning_ids(self, scores: Scores) -> list[int]:
        """Return the id of the most probable meaning for each context in `scores`, or `ABSTAINED_ID`."""
        return select_meaning_ids(self.meaning_ids, scores)

    def explain(self, context: MarkedContext, column: int | None = None) -> list[WordAttribution]:
        """Return the words of `context` that speak most for `column`, by default the answer, strongest first."""
        window = extract_window(context, self.provider.reach)
        deciding_model = replace(self, provider=self.provider.get_deciding_provider(window))

        def predict_probabilities(contexts: list[MarkedContext]) -> Array:
            return deciding_model.predict(contexts).probabilities

        return compute_word_attributions(window, predict_probabilities, context.start - window.start, column)

    @property
    def metadata(self) -> dict[str, str]:
        """The provider's metadata, with "warning" and "fallback_provider" if a fallback was fitted."""
        if self.fallback_provider_name:
            return self.provider.metadata | {"warning": self.warning, "fallback_provider": self.fallback_provider_name}
        return self.provider.metadata

    def to_bytes(self) -> bytes:
        """Serialize the model as an `.npz` archive.

        The digest of the bytes identifies a model version, so the manifest's keys and their order must not change.
        """
        values, arrays = self.provider.state()
        manifest = {
            "format": FORMAT_VERSION,
            "model": {
                "provider_name": self.provider_name,
                "meanings": self.meaning_ids,
                "target_column": self.target_column,
                "stand_in": self.fallback_provider_name,
                "warning": self.warning,
                "glossary": self.glossary and self.glossary.to_dict(),
            },
            "values": values,
        }
        manifest_array = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
        buffer = io.BytesIO()
        np.savez_compressed(buffer, allow_pickle=False, manifest=manifest_array, **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """Load a model from the `content` that `to_bytes` gave. Raise `UnreadableModelError` if it is invalid."""
        try:
            arrays = _read_arrays(content)
            manifest = json.loads(arrays.pop("manifest").tobytes())
            if manifest["format"] > FORMAT_VERSION:
                raise UnreadableModelError("The model was saved by a newer ClearSense. Upgrade, or train it again.")
            fields = manifest["model"]
            provider_class = get_provider_class(fields["stand_in"] or fields["provider_name"])
            return cls(
                provider_name=fields["provider_name"],
                provider=provider_class.restore(State(manifest["values"], arrays)),
                meaning_ids=fields["meanings"],
                target_column=fields["target_column"],
                fallback_provider_name=fields["stand_in"],
                warning=fields["warning"],
                glossary=Glossary.from_dict(fields["glossary"]) if fields.get("glossary") else None,
            )
        except ProviderError:
            raise
        except Exception as error:  # damage fails in zipfile, zlib, NumPy, the JSON parser or any provider's `restore`
            raise UnreadableModelError("The model is damaged or is not a ClearSense model. Train it again.") from error


def select_meaning_ids(meaning_ids: list[int], scores: Scores) -> list[int]:
    """Return the most probable of the columns' `meaning_ids` for each context in `scores`, or `ABSTAINED_ID`."""
    best_ids = np.take(meaning_ids, scores.probabilities.argmax(axis=1))
    if scores.abstained is not None:
        best_ids = np.where(scores.abstained, ABSTAINED_ID, best_ids)
    return best_ids.tolist()


def _replace_glossary_meanings(glossary: Glossary, replacements: Mapping[int, int]) -> Glossary:
    """Return a copy of `glossary` in which each meaning id in `replacements` is replaced."""

    def replace_ids(ids_by_text: dict[str, int]) -> dict[str, int]:
        return {text: replacements.get(meaning_id, meaning_id) for text, meaning_id in ids_by_text.items()}

    return replace(glossary, names=replace_ids(glossary.names), descriptions=replace_ids(glossary.descriptions))


def _choose_fallback_provider(data: TrainingSet) -> str:
    """Return the name of the provider to fit on `data` when no encoder is available.

    Logistic regression is more accurate on editorial labels, and Naive Bayes is more robust to noisy assumed ones.
    """
    editorial_count = sum(example.origin == "editorial" for example in data.examples)
    return "logistic" if editorial_count > len(data.examples) / 2 else "naive-bayes"


def _read_arrays(content: bytes) -> dict[str, Array]:
    """Return the arrays of the `.npz` archive in `content`, unless they exceed `MAX_UNCOMPRESSED_BYTES`."""
    members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    if sum(member.file_size for member in members) > MAX_UNCOMPRESSED_BYTES:
        raise UnreadableModelError(
            f"The model unpacks to more than the limit of {MAX_UNCOMPRESSED_BYTES // 2**20:,} MB."
        )
    return dict(np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False))
