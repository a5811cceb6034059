"""Training crops for the compact detector: real scenes, with more drones flown over them."""

from mmuav.datasets.swarm_crops.dataset import SwarmCrops

__all__ = ["SwarmCrops"]
