"""How tensors leave the device."""

import torch

from mmuav.models.graphs import detections_to_host
from mmuav.structures.detections import Detections


def test_the_detections_of_several_frames_come_to_the_host_in_one_transfer():
    transfers = []

    class OnDevice(torch.Tensor):
        is_cpu = False

        def cpu(self):
            transfers.append(self.numel())
            return self.as_subclass(torch.Tensor)

    frames = [[torch.rand(n, 4), torch.rand(n), torch.rand(n, 8).half()] for n in (3, 0, 2)]
    found = detections_to_host(
        [Detections(*(column.as_subclass(OnDevice) for column in own)) for own in frames]
    )
    assert transfers == [5 * 13]
    for own, columns in zip(found, frames, strict=True):
        arrays = (own.boxes, own.scores, own.features)
        assert [array.tolist() for array in arrays] == [column.tolist() for column in columns]
