"""Fast forms of a trained model."""

BACKENDS = ("torch", "onnxruntime", "openvino")
