"""The half of mmuav that tracks. It needs no torch, and knows nothing of the plugin."""

BACKENDS = ("torch", "onnxruntime", "openvino")
PRECISIONS = ("float32", "bfloat16", "float16")
