"""Export a PyTorch encoder as `model.onnx` and `tokenizer.json`: `python export_onnx.py NAME REVISION DIRECTORY`.

transformers needs tokenizers 0.x, so this script runs in an environment of its own and imports nothing from ClearSense.
"""

import sys
import warnings
from pathlib import Path
from typing import Any

import torch
import transformers

OPSET_VERSION = 17


class HiddenStates(torch.nn.Module):
    """Wraps an encoder so that its outputs are the hidden states of all layers, first to last."""

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, input_ids: Any) -> Any:
        output = self.encoder(input_ids=input_ids, output_hidden_states=True)
        return tuple(output.hidden_states[1:])  # index 0 holds the embeddings


def export_encoder(name: str, revision: str, output_directory: Path) -> None:
    """Write the encoder's graph and tokenizer to `output_directory`. No code from its repository runs."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    options: dict[str, Any] = {"revision": revision, "trust_remote_code": False}
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options)
    tokenizer.backend_tokenizer.save(str(output_directory / "tokenizer.json"))
    encoder = transformers.AutoModel.from_pretrained(name, attn_implementation="eager", dtype="float32", **options)
    sample_ids = tokenizer("a short text").input_ids
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            HiddenStates(encoder).eval(),
            (torch.tensor([sample_ids, sample_ids]),),
            output_directory / "model.onnx",
            input_names=["input_ids"],
            dynamic_axes={"input_ids": {0: "batch", 1: "tokens"}},
            opset_version=OPSET_VERSION,
            dynamo=False,
        )


if __name__ == "__main__":
    export_encoder(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
