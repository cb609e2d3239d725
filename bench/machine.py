"""Where a measurement was made."""

import platform
from importlib import metadata
from pathlib import Path

import joblib
from llvmlite import binding

from bench.peers import PEERS, is_installed

_LIBRARIES = "numpy", "numba", "scipy", "scikit-learn"


def describe_machine() -> dict[str, str]:
    vectors = [name for name in ("avx512f", "avx2", "neon") if binding.get_host_cpu_features().get(name)]
    return {
        "processor": " ".join([_processor(), *vectors[:1]]),
        "usable cores": str(joblib.cpu_count()),
        "system": platform.platform(),
        "python": platform.python_version(),
        **{name: metadata.version(name) for name in _LIBRARIES},
        **{
            name: metadata.version(name) if is_installed(name) else "not installed: skipped" for name in PEERS
        },
    }


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, binding.get_host_cpu_name())
