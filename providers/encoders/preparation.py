"""Putting an encoder into the cache directory, as a tokenizer and an ONNX graph that are ready to run."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from providers.base import NoEncoderError
from providers.cache import get_cache_directory
from providers.encoders.download import METADATA_FILES, EncoderReference, fetch_encoder_files, resolve_encoder

GRAPH_FILE = "model.onnx"
TOKENIZER_FILE = "tokenizer.json"
PUBLISHED_GRAPH_FILES = ["onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx"]
"""Where repositories keep their ONNX graph, in order of preference: int8 before floating point."""


def _fetch_published_graph(reference: EncoderReference) -> Path | None:
    """Fetch the first of `PUBLISHED_GRAPH_FILES` that the encoder has and return its path, or None if it has none."""
    for file_name in PUBLISHED_GRAPH_FILES:
        # The tokenizer is known to exist. Asking for it keeps the hub client from warning that nothing matched.
        patterns = [TOKENIZER_FILE, file_name, f"{file_name}_data"]
        graph_path = fetch_encoder_files(reference.name, reference.revision, patterns) / file_name
        if graph_path.exists():
            return graph_path
    return None


def _build_encoder_files(reference: EncoderReference, output_directory: Path) -> None:
    """Write the encoder's tokenizer, and an int8 graph that outputs every layer, to `output_directory`."""
    # Deferred: it imports onnx, which is slow to import and is not needed once the encoder is in the cache.
    from providers.encoders.conversion import export_pytorch_encoder, expose_layer_outputs, quantize_graph

    if Path(reference.name).is_dir() and resolve_encoder(reference.name) != reference:
        raise NoEncoderError(
            f"The encoder in {reference.name} has changed since this model was trained. Train it again."
        )
    tokenizer_path = fetch_encoder_files(reference.name, reference.revision, METADATA_FILES) / TOKENIZER_FILE
    published_graph_path = _fetch_published_graph(reference) if tokenizer_path.exists() else None
    graph_path = output_directory / GRAPH_FILE
    if published_graph_path:
        shutil.copy(tokenizer_path, output_directory)
        expose_layer_outputs(published_graph_path, graph_path)
    else:
        export_pytorch_encoder(reference, output_directory)
    quantize_graph(graph_path)


def prepare_encoder(reference: EncoderReference) -> Path:
    """Return the cache directory with the encoder's `GRAPH_FILE` and `TOKENIZER_FILE`, building it on first use.

    Once the directory exists, the hub is not needed. It is renamed into position, so it is never seen half-built.
    """
    directory = get_cache_directory() / f"{Path(reference.name).name}-{reference.revision[:16]}"
    if directory.exists():
        return directory
    with FileLock(f"{directory}.lock"), TemporaryDirectory(dir=directory.parent) as temporary_directory:
        if not directory.exists():  # another process may have built it while this one waited for the lock
            build_directory = Path(temporary_directory, "build")
            build_directory.mkdir()
            _build_encoder_files(reference, build_directory)
            build_directory.rename(directory)
    return directory
