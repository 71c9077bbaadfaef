"""Converting an encoder to an int8 ONNX graph whose outputs are the hidden states of all layers, first to last."""

import logging
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import onnx

from providers.base import NoEncoderError
from providers.encoders.download import EncoderReference

TRANSFORMERS_REQUIREMENT = "transformers>=5.0,<6"
_LAYER_OUTPUT_NODE = re.compile(r"layer\.(\d+)/(output/LayerNorm|output_layer_norm)/(Add_1|LayerNormalization)$")
"""The name of the last node of a layer in BERT and its relatives. Group 1 is the layer number."""

logger = logging.getLogger(__name__)


def expose_layer_outputs(source_path: Path, output_path: Path) -> None:
    """Copy the graph at `source_path` to `output_path`, with one output for each layer.

    Published graphs output only the last layer.
    """
    model = onnx.load(source_path)
    tensor_name_by_layer = {}
    for node in model.graph.node:
        if match := _LAYER_OUTPUT_NODE.search(node.name):
            tensor_name_by_layer[int(match[1])] = node.output[0]
    inner_layers = sorted(tensor_name_by_layer)[:-1]
    output_names = [tensor_name_by_layer[layer] for layer in inner_layers]
    output_names.append(model.graph.output[0].name)

    del model.graph.output[:]
    for name in output_names:
        model.graph.output.append(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None))
    onnx.save(model, output_path)


def _find_down_projections(graph: onnx.GraphProto) -> list[str]:
    """Return the names of the MatMul nodes that reduce the dimension: the last of each feed-forward block."""
    weight_names = {
        weight.name for weight in graph.initializer if len(weight.dims) == 2 and weight.dims[0] > weight.dims[1]
    }
    return [node.name for node in graph.node if node.op_type == "MatMul" and node.input[1] in weight_names]


def quantize_graph(path: Path) -> None:
    """Apply dynamic int8 quantization to the graph at `path`, unless it is quantized already."""
    from onnxruntime.quantization import quantize_dynamic  # deferred: onnxruntime is slow to import

    graph = onnx.load(path).graph
    if any(node.op_type == "DynamicQuantizeLinear" for node in graph.node):
        return
    # Down-projections stay in floating point. Their inputs have outliers, and quantizing them too moves the vectors of
    # all-mpnet-base-v2 by 25 degrees instead of 8.
    excluded_nodes = _find_down_projections(graph)
    logging.disable(logging.WARNING)  # the quantizer recommends a preprocessing step that transformers do not need
    try:
        # `reduce_range` gives weights seven bits, because eight can overflow on processors without VNNI.
        quantize_dynamic(path, path, ["MatMul"], per_channel=True, reduce_range=True, nodes_to_exclude=excluded_nodes)
    finally:
        logging.disable(logging.NOTSET)


def export_pytorch_encoder(reference: EncoderReference, output_directory: Path) -> None:
    """Export a PyTorch encoder's graph and tokenizer to `output_directory`.

    This runs `export_onnx.py` in an environment that uv layers over the current one, with transformers added.
    """
    if not (find_spec("torch") and find_spec("uv")):
        raise NoEncoderError(
            f"The encoder {reference.name} has no ONNX file. "
            "To convert it, add the extra “convert”: pip install torch uv"
        )
    script_path = Path(__file__).with_name("export_onnx.py")
    command = [sys.executable, "-P", "-m", "uv", "run", "--quiet", "--no-project", "--python", sys.executable]
    command += ["--with", TRANSFORMERS_REQUIREMENT]
    command += ["python", "-P", str(script_path), reference.name, reference.revision, str(output_directory)]
    process = subprocess.run(command, capture_output=True, text=True)
    if process.returncode:
        logger.error("Converting the encoder %s failed:\n%s", reference.name, process.stderr)
        raise NoEncoderError(f"The encoder {reference.name} could not be converted to ONNX. The log has the details.")
