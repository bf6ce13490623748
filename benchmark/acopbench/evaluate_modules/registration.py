"""Locates the metric modules and registers them with Hugging Face `evaluate`."""

from pathlib import Path

from acopbench.model.problems import create_validation_error
from acopbench.system.files import compute_digest, write_atomically

EVALUATE_MODULE_NAMES = ("ocr_page_cer", "ocr_region_cer", "vrtf")


def metric_path(name: str) -> str:
    """Returns the module's directory, for `evaluate.load`. It holds the script, card, requirements and app."""
    if name not in EVALUATE_MODULE_NAMES:
        raise create_validation_error(
            "unknown-metric", f"there is no metric {name!r}. Choose {' or '.join(EVALUATE_MODULE_NAMES)}."
        )
    package_directory = Path(__file__).resolve().parents[1]
    wheel_root, checkout_root = package_directory / "_shipped", package_directory.parent.parent
    return str((wheel_root if wheel_root.is_dir() else checkout_root) / "metrics" / name)


def register() -> list[Path]:
    """Copies the scripts to the last location that `evaluate.load(NAME)` searches, and returns the copies' paths.

    That is evaluate's cache of modules downloaded from the Hub, from which it loads the newest version. The cache's
    layout is undocumented, so evaluate is pinned below 0.5.
    """
    from evaluate import config

    cache_directory = Path(config.HF_MODULES_CACHE).expanduser() / config.MODULE_NAME_FOR_DYNAMIC_MODULES / "metrics"
    paths = []
    for name in EVALUATE_MODULE_NAMES:
        script = Path(metric_path(name), f"{name}.py").read_bytes()
        paths.append(cache_directory / f"evaluate-metric--{name}" / compute_digest(script) / f"{name}.py")
        write_atomically(paths[-1], script)
    return paths
