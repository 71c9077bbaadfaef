"""Running an encoder on onnxruntime, to embed contexts."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from providers.base import Array
from providers.encoders.download import EncoderReference, convert_encoder_errors
from providers.encoders.embedding_cache import get_or_compute_embeddings
from providers.encoders.preparation import GRAPH_FILE, TOKENIZER_FILE, prepare_encoder
from providers.text.hashing import OTHER_SENTENCE_WEIGHT
from providers.text.mentions import MarkedContext
from providers.vectors import normalize_vectors

EMBEDDING_CACHE_FILE = "vectors.sqlite3"
"""Give it a new name whenever the result of `OnnxEncoder._embed_context` changes."""
MAX_MENTION_TOKENS = 16
MAX_TOKENS_PER_SIDE = 40
"""The limit on the tokens of the mention's own sentence, before the mention and after it."""
NEIGHBOUR_SENTENCE_TOKENS = 8
"""How many tokens are read from the neighbouring sentences, on each side."""
SHORT_SENTENCE_TOKENS = 20
"""If the mention's sentence has fewer tokens, the shortfall is read on each side, where that is more."""
MENTION_LAYER_COUNT = 4
"""The mention vector is pooled over this many final layers."""
HALF_WEIGHT_DISTANCE_TOKENS = 4
"""In the window vector, a token this far from the mention has half the weight of the mention's tokens."""
ONNX_LOG_LEVEL_ERROR = 3

_SENTENCE_BREAK = re.compile(r"[.!?][\"”’)]*\s+(?=\S)")
_SURROGATE = re.compile("[\ud800-\udfff]")


def map_in_threads[Item, Result](function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Apply `function` to `items` with one thread per core. Threads suffice because onnxruntime releases the GIL."""
    if len(items) <= 1 or os.process_cpu_count() == 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        return list(pool.map(function, items))


def _find_sentence_span(context: MarkedContext) -> tuple[int, int]:
    """Return the start and end offsets of the mention's sentence. The space between two sentences opens the second."""
    earlier_breaks = _SENTENCE_BREAK.finditer(context.text, 0, context.start + 1)
    sentence_start = max((match.end() - 1 for match in earlier_breaks), default=0)
    next_break = _SENTENCE_BREAK.search(context.text, context.end)
    sentence_end = next_break.end() - 1 if next_break else len(context.text)
    return sentence_start, sentence_end


class _ContextTokens(NamedTuple):
    """The token ids of a context, in five consecutive segments."""

    earlier_sentences: list[int]
    before_mention: list[int]
    mention: list[int]
    after_mention: list[int]
    later_sentences: list[int]


class OnnxEncoder:
    """A pretrained transformer encoder and its tokenizer. Use `load_encoder` to get the shared instance."""

    def __init__(self, reference: EncoderReference) -> None:
        # Deferred: both are slow to import, and the provider `fast` predicts without them.
        import onnxruntime
        from tokenizers import Tokenizer

        self.directory = prepare_encoder(reference)
        self._cache_path = self.directory / EMBEDDING_CACHE_FILE
        tokenizer = Tokenizer.from_file(str(self.directory / TOKENIZER_FILE))
        tokenizer.padding = None
        tokenizer.truncation = None
        self.tokenizer = tokenizer.compile()

        # Find the special tokens that surround every input, such as [CLS] and [SEP], by encoding a sample text.
        sample_ids = self.tokenize_text("a")
        input_ids = self.tokenizer.encode("a").ids
        sample_start = input_ids.index(sample_ids[0])
        self.prefix_ids = input_ids[:sample_start]
        self._suffix_ids = input_ids[sample_start + len(sample_ids) :]

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # `map_in_threads` runs one context per core instead
        options.log_severity_level = ONNX_LOG_LEVEL_ERROR
        self._session = onnxruntime.InferenceSession(self.directory / GRAPH_FILE, options, ["CPUExecutionProvider"])
        self._input_names = [graph_input.name for graph_input in self._session.get_inputs()]

    def tokenize_text(self, text: str) -> list[int]:
        """Return the token ids of `text`, without special tokens. Lone surrogates are read as spaces."""
        valid_text = _SURROGATE.sub(" ", text)
        # With `encode_special_tokens`, a literal "[SEP]" in the text is tokenized as ordinary text.
        return self.tokenizer.encode(valid_text, add_special_tokens=False, encode_special_tokens=True).ids

    def compute_hidden_states(self, sequences: Iterable[list[int]]) -> list[Array]:
        """Run the encoder on token `sequences` of equal length, after adding the special tokens.

        Return one array per layer, of shape (sequences, tokens, dimensions).
        """
        input_ids = np.array([self.prefix_ids + sequence + self._suffix_ids for sequence in sequences], np.int64)
        inputs = {
            "input_ids": input_ids,
            "attention_mask": np.ones_like(input_ids),
            "token_type_ids": np.zeros_like(input_ids),
        }
        return self._session.run(None, {name: inputs[name] for name in self._input_names})

    def _tokenize_context(self, context: MarkedContext) -> _ContextTokens:
        """Tokenize the mention, its sentence and the nearest part of the neighbouring sentences.

        If `context` has no mention, the start of its text serves as the mention.
        """
        text, start, end = context
        text_before = text[:start].rstrip()
        # The space before the mention goes with it, because some tokenizers mark the start of a word by that space.
        mention_ids = self.tokenize_text(text[len(text_before) : end]) if end != start else []
        if not mention_ids:
            text_ids = self.tokenize_text(text)[: 2 * MAX_TOKENS_PER_SIDE] or self.tokenize_text(".")
            return _ContextTokens([], [], text_ids, [], [])

        sentence_start, sentence_end = _find_sentence_span(context)
        before_ids = self.tokenize_text(text_before[sentence_start:])[-MAX_TOKENS_PER_SIDE:]
        after_ids = self.tokenize_text(text[end:sentence_end])[:MAX_TOKENS_PER_SIDE]
        shortfall = SHORT_SENTENCE_TOKENS - len(before_ids) - len(after_ids)
        neighbour_token_count = max(shortfall, NEIGHBOUR_SENTENCE_TOKENS)
        return _ContextTokens(
            earlier_sentences=self.tokenize_text(text_before[:sentence_start])[-neighbour_token_count:],
            before_mention=before_ids,
            mention=mention_ids[:MAX_MENTION_TOKENS],
            after_mention=after_ids,
            later_sentences=self.tokenize_text(text[sentence_end:])[:neighbour_token_count],
        )

    def _embed_context(self, context: MarkedContext) -> bytes:
        """Return the mention vector and the window vector of `context`, serialized as float16."""
        tokens = self._tokenize_context(context)
        # One context per run: int8 scales are computed over the whole input, so the members of a batch would affect
        # each other's vectors.
        layers = self.compute_hidden_states([list(chain.from_iterable(tokens))])
        hidden_states = [layer[0] for layer in layers]  # each (tokens, dimensions)

        text_start = len(self.prefix_ids)
        sentence_start = text_start + len(tokens.earlier_sentences)
        mention_start = sentence_start + len(tokens.before_mention)
        mention_end = mention_start + len(tokens.mention)
        sentence_end = mention_end + len(tokens.after_mention)
        text_end = sentence_end + len(tokens.later_sentences)

        final_layers = hidden_states[-MENTION_LAYER_COUNT:]
        mention_vector = sum(layer[mention_start:mention_end].sum(axis=0) for layer in final_layers)

        positions = np.arange(len(hidden_states[-1]))
        distances = np.maximum(mention_start - positions, positions - mention_end + 1)
        distances = np.maximum(distances, 0)  # 0 within the mention
        weights = 1 / (1 + distances / HALF_WEIGHT_DISTANCE_TOKENS)
        weights[text_start:sentence_start] *= OTHER_SENTENCE_WEIGHT
        weights[sentence_end:text_end] *= OTHER_SENTENCE_WEIGHT
        window_vector = weights @ hidden_states[-1]

        return normalize_vectors(np.stack([mention_vector, window_vector])).astype(np.float16).tobytes()

    def embed_contexts(self, contexts: Sequence[MarkedContext]) -> Array:
        """Return two unit vectors for each of `contexts`, in an array of shape (contexts, 2, dimensions).

        The first is the mention vector, pooled over the mention's tokens. The second is the window vector, pooled over
        all tokens with weights that fall with the distance from the mention.
        """
        embed_batch = partial(map_in_threads, self._embed_context)
        serialized_embeddings = get_or_compute_embeddings(self._cache_path, contexts, embed_batch)
        values = np.frombuffer(b"".join(serialized_embeddings), np.float16)
        return values.reshape(len(contexts), 2, -1).astype(np.float32)


@cache
def load_encoder(reference: EncoderReference) -> OnnxEncoder:
    """Return the process-wide encoder for `reference`, or raise `NoEncoderError`."""
    with convert_encoder_errors(reference.name):
        return OnnxEncoder(reference)
