"""Ways to run a `PixelNetwork`. Each takes (B, H, W, C) uint8 and gives its maps."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mmuav.deploy.detector import PixelNetwork
from mmuav.deploy.onnx_files import require
from mmuav.engine.bfloat16 import cpu_has_bfloat16

Backend = Callable[[Tensor], list[Tensor]]


class TorchBackend:
    """Channels-last, in half precision on a GPU and in bfloat16 on a CPU that has it."""

    def __init__(self, network: PixelNetwork) -> None:
        self.device = network.stem.weight.device
        on_cpu = torch.bfloat16 if cpu_has_bfloat16() else torch.float32
        dtype = on_cpu if self.device.type == "cpu" else torch.float16
        self.network = network.to(dtype)
        for weight in network.parameters():
            if weight.ndim == 4:
                weight.data = weight.contiguous(memory_format=torch.channels_last)

    def __call__(self, pixels: Tensor) -> list[Tensor]:
        peaks, *features = self.network(pixels.to(self.device))
        return [peaks.cpu(), *features]


class OnnxRuntimeBackend:
    def __init__(self, graph: Path) -> None:
        runtime = require("onnxruntime")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        # Decoding and association run meanwhile, on the cores that a spinning pool would hold.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self.session = runtime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def __call__(self, pixels: Tensor) -> list[Tensor]:
        return list(map(torch.from_numpy, self.session.run(None, dict(pixels=pixels.numpy()))))


class OpenVinoBackend:
    """Gives each frame of a batch a core of its own, which wastes less than sharing every layer."""

    def __init__(self, graph: Path) -> None:
        self.core = require("openvino").Core()
        self.graph = self.core.read_model(graph.read_bytes())
        self.compiled = lru_cache(maxsize=8)(self._compile)  # fixed shapes run faster

    def _compile(self, shape: tuple[int, ...]) -> Any:
        graph = self.graph.clone()
        graph.reshape([1, *shape])
        threads = torch.get_num_threads()
        settings = dict(
            INFERENCE_NUM_THREADS=threads,
            NUM_STREAMS=threads,
            ENABLE_CPU_PINNING=False,
            # Its own default is half precision on ARM, which has not been tested.
            INFERENCE_PRECISION_HINT="bf16" if cpu_has_bfloat16() else "f32",
        )
        return self.core.compile_model(graph, "CPU", settings)

    def __call__(self, pixels: Tensor) -> list[Tensor]:
        compiled = self.compiled(tuple(pixels.shape[1:]))
        requests = [compiled.create_infer_request() for _ in range(len(pixels))]
        for request, frame in zip(requests, pixels.numpy(), strict=True):
            request.start_async(frame[None], share_inputs=True)
        for request in requests:
            request.wait()
        maps = zip(*(request.output_tensors for request in requests), strict=True)
        return [torch.from_numpy(np.concatenate([part.data for part in parts])) for parts in maps]


GRAPH_BACKENDS: dict[str, Callable[[Path], Backend]] = dict(
    onnxruntime=OnnxRuntimeBackend, openvino=OpenVinoBackend
)
