"""The models that come with the package."""

from pathlib import Path

SHIPPED_MODELS = ("compact", "nano")
DEFAULT_MODEL = "compact"

_PACKAGE = Path(__file__).parent
CONFIGS = _PACKAGE / ".mim" / "configs"


def config_path(name: str | Path) -> Path:
    """A shipped model's config. Any other name is taken as a path."""
    if name in SHIPPED_MODELS:
        return CONFIGS / "context_aware" / f"context-aware_{name}_swarm.py"
    return Path(name)


def weights_path(name: str | Path) -> Path:
    """A shipped model's weights. Any other name is taken as a path."""
    if name not in SHIPPED_MODELS:
        return Path(name)
    suffix = ".pth" if name in ("compact", "nano") else ".safetensors"  # those two came first
    return _PACKAGE / "weights" / f"{name}{suffix}"


def exported_path(name: str) -> Path:
    """The folder that `mmuav export` wrote for a shipped model."""
    return _PACKAGE / "weights" / name
