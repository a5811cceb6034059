from pathlib import Path
from runpy import run_path

from setuptools import find_packages, setup

ROOT = Path(__file__).parent


def link_mim_files() -> None:
    """Put configs and tools where mim looks for them, for editable and wheel builds alike."""
    folder = ROOT / "mmuav" / ".mim"
    folder.mkdir(exist_ok=True)
    for name in ("configs", "tools", "model-index.yml"):
        if not (folder / name).is_symlink():
            (folder / name).symlink_to(Path("..", "..", name))


link_mim_files()
setup(
    name="mmuav",
    version=run_path(str(ROOT / "mmuav" / "version.py"))["__version__"],
    description="Track swarms of small drones in video: an OpenMMLab plugin",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=["mmuav*"]),
    package_data={"mmuav": ["py.typed", "weights/*.pth", ".mim/**/*"]},
    entry_points={"console_scripts": ["mmuav = mmuav.cli.main:main"]},
)
