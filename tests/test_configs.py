import subprocess
import sys
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]
CONFIGS = sorted(path for path in ROOT.glob("configs/**/*.py") if "_base_" not in path.parts)

# This imports nothing of mmuav's: each config must bring its own registrations.
BUILD = """
import sys
from copy import deepcopy
from mmdet import registry
from mmengine import FUNCTIONS, Config, Registry, init_default_scope

registries = [value for value in vars(registry).values() if isinstance(value, Registry)]
registries.append(FUNCTIONS)

def types(value):
    if isinstance(value, dict):
        yield from [value["type"]] if "type" in value else []
        value = list(value.values())
    if isinstance(value, (list, tuple)):
        for item in value:
            yield from types(item)

detectors, known = [], set()
for path in sys.argv[1:]:
    config = Config.fromfile(path)
    assert "mmuav" in config.custom_imports.imports, path
    assert config.default_hooks.plain_checkpoint, path
    init_default_scope(config.default_scope)
    model = config.pop("model")
    # Most ablations share one large detector.
    if model.type == "ContextAwareMOT" and model.get("detector") in detectors:
        model.detector = None
    elif model.get("detector"):
        detectors.append(deepcopy(model.detector))
    for part in filter(None, [model.get("backbone")]):
        part.update(pretrained=False) if "pretrained" in part else None
    registry.MODELS.build(model)
    for name in set(types(config.to_dict())) - known:
        assert any(each.get(name) for each in registries), (path, name)
        known.add(name)
    print("built", path)
"""


def test_every_config_builds_in_a_fresh_process_from_another_folder(tmp_path):
    command = [sys.executable, "-c", BUILD, *CONFIGS]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-500:] + done.stderr
    assert done.stdout.count("built ") == len(CONFIGS) > 0


def test_config_names_are_unique_as_mim_finds_them_by_name():
    names = [path.name for path in ROOT.glob("configs/**/*.py")]
    assert len(names) == len(set(names))


def test_the_model_index_points_at_configs_that_exist():
    metafiles = yaml.safe_load((ROOT / "model-index.yml").read_text())["Import"]
    assert {ROOT / name for name in metafiles} == set(ROOT.glob("configs/*/metafile.yml"))
    for name in metafiles:
        for model in yaml.safe_load((ROOT / name).read_text())["Models"]:
            assert (ROOT / model["Config"]).is_file()
