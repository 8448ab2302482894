"""Keeps the kernels' machine code between starts."""

import contextlib
import functools
import hashlib
import logging
import os
import pickle
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numba
import platformdirs
from numba.core import caching, compiler, serialize

from cactus_edge.errors import CactusError
from cactus_edge.files import atomic

DIGEST_BYTES = hashlib.sha256().digest_size
KEPT_SECONDS = 30 * 86_400
"""A kernel that is compiled again replaces its copies that are older. Younger ones may be another install's."""


def _sources(package: Path) -> str:
    """Covers every file that a kernel may call or take a constant from, which numba's cache does not."""
    patterns = "state.py", "kernels/*.py", "policy/*.py", "paper/*.py", "gaze/kernels/*.py"
    files = sorted(file for pattern in patterns for file in package.glob(pattern))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


SOURCES = _sources(Path(__file__).parents[1])
"""Read once and now, since an upgrade may replace the files while this code is running."""


@functools.cache
def announce_compiling() -> None:
    logging.getLogger("cactus_edge").warning("compiling the tracker for this processor; later starts skip this")


class CheckedCache(caching.NullCache):
    """One checksummed file per kernel. A file that is stale, damaged or unwritable only costs a compilation."""

    def __init__(self, function: Callable[..., Any], variant: str = "") -> None:
        self.name, self.variant = f"{function.__module__}.{function.__qualname__}", variant

    def _path(self, signature: Any, codegen: Any) -> Path:
        folder = os.environ.get("CACTUS_CACHE_DIR") or platformdirs.user_cache_dir("cactus-edge")
        build = (numba.__version__, numba.config.PYVERSION, numba.config.BOUNDSCHECK, codegen.magic_tuple())
        key = hashlib.sha256(f"{SOURCES}{build}{self.variant}{signature}".encode()).hexdigest()
        return Path(folder, f"{self.name}-{key[:24]}")

    def load_overload(self, signature: Any, context: Any) -> Any:
        with contextlib.suppress(OSError, RuntimeError):  # the second is of a user with no home
            stored = self._path(signature, context.codegen()).read_bytes()
            digest, code = stored[:DIGEST_BYTES], stored[DIGEST_BYTES:]
            if hashlib.sha256(code).digest() == digest:
                return compiler.CompileResult._rebuild(context, *pickle.loads(code))
        announce_compiling()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        code = serialize.dumps(_runnable_part(result))
        with contextlib.suppress(OSError, RuntimeError, CactusError):
            path = self._path(signature, result.codegen)
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with atomic(path) as temporary:
                temporary.write_bytes(hashlib.sha256(code).digest() + code)
            for other in path.parent.glob(f"{self.name}-*"):
                if other.stat().st_mtime < time.time() - KEPT_SECONDS:
                    other.unlink()


def _runnable_part(result: Any) -> tuple[Any, ...]:
    """numba would also keep what lets other functions inline a kernel, which takes most of the time to load it."""
    (name, kind, (machine_code, _)), *calling, _, setup, _ = result._reduce()
    names_only = llvm.parse_assembly(f'define void @"{result.fndesc.llvm_cpython_wrapper_name}"() {{ ret void }}')
    return (name, kind, (machine_code, names_only.as_bitcode())), *calling, "", setup, ()
