"""Changes to a traced ONNX graph that make it faster, and leave its results as they are."""

from typing import Any

import numpy as np

from mmuav.extras import require


def fuse_pixel_scaling(graph: Any) -> None:
    """Turn `(pixels.float() - mean) * scale` on a uint8 input into one `DequantizeLinear`.

    ONNX Runtime would make three passes over the whole frame in floats.
    """
    onnx = require("onnx")
    if graph.input[0].type.tensor_type.elem_type != onnx.TensorProto.UINT8:
        return
    constants = {
        node.output[0]: onnx.numpy_helper.to_array(node.attribute[0].t)
        for node in graph.node
        if node.op_type == "Constant"
    }
    opening = [node for node in graph.node if node.op_type != "Constant"][:5]
    kinds = [node.op_type for node in opening]
    if kinds[:3] != ["Transpose", "Cast", "Sub"] or "Conv" not in kinds:
        return
    cast, *steps = opening[1 : kinds.index("Conv")]
    mean, scale, *_ = *(constants[node.input[1]] for node in steps), 1
    if kinds[3] not in ("Mul", "Conv") or mean != np.uint8(mean):
        return
    terms = dict(pixel_scale=np.array(scale, np.float32), pixel_mean=np.array(mean, np.uint8))
    graph.initializer.extend(onnx.numpy_helper.from_array(v, name) for name, v in terms.items())
    cast.CopyFrom(
        onnx.helper.make_node("DequantizeLinear", [*cast.input, *terms], steps[-1].output)
    )
    spent = {name for node in steps for name in node.input[1:]}
    for node in [*steps, *(node for node in graph.node if node.output[0] in spent)]:
        graph.node.remove(node)
