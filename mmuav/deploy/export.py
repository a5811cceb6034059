"""A whole model as a folder of ONNX graphs."""

from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path

import numpy as np
import torch

from mmuav.deploy.association import export_association, is_exportable
from mmuav.deploy.detector import PixelPadding, export_detector, is_compact, quantise
from mmuav.errors import InputError
from mmuav.io.frames import FrameSource
from mmuav.models.mot.base import StreamingMOTModel
from mmuav.simulation.synthetic import synthetic_swarm

DETECTOR_FILE = "detector.onnx"
_CALIBRATION_FRAMES, _CALIBRATION_STEP = 100, 10


def export(model: StreamingMOTModel, folder: Path, calibration: FrameSource | None = None) -> None:
    """Write the graphs of the detector and, if the tracker has them, of the association.

    With a typical video as `calibration`, the detector is in int8.
    """
    if not is_compact(model):
        raise InputError("only the compact and nano detectors export; MMDeploy exports mmdet's")
    export_detector(model, folder / DETECTOR_FILE)
    if calibration is not None:
        # Ranges measured on an empty sky alone would clip the first drone to arrive.
        drones = synthetic_swarm(length=_CALIBRATION_STEP + 1, size=(320, 256))
        quantise(folder / DETECTOR_FILE, chain(*(_inputs(model, v) for v in (calibration, drones))))
    if is_exportable(model.tracker):
        export_association(model.tracker, folder)


def _inputs(model: StreamingMOTModel, video: FrameSource) -> Iterator[np.ndarray]:
    """Some of the detector's inputs from the start of a video, (1, H, W, C) each."""
    stream, padding = model.new_stream(), PixelPadding.like(model.data_preprocessor)
    with closing(video.frames()) as frames:
        for index, frame in enumerate(islice(frames, _CALIBRATION_FRAMES)):
            pixels = torch.from_numpy(model.prepare(stream, frame.pixels, frame.elapsed).pixels)
            if index % _CALIBRATION_STEP == 0:
                padded = padding.normalise(pixels.permute(2, 0, 1)[None])
                yield padded.permute(0, 2, 3, 1).contiguous().numpy()
