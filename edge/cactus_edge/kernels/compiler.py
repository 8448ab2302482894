"""How kernels are compiled, and kept between starts."""

import contextlib
import functools
import hashlib
import logging
import os
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys

from cactus_edge.errors import CactusError
from cactus_edge.files import atomic

Function = TypeVar("Function", bound=Callable[..., Any])

# Without numba's runtime a kernel cannot allocate, and passing an array costs no reference count.
# With NUMBA_BOUNDSCHECK, a division by zero raises too.
OPTIONS = {"_nrt": False, "error_model": "python" if numba.config.BOUNDSCHECK else "numpy", "no_cfunc_wrapper": True}
DIGEST_BYTES = hashlib.sha256().digest_size


def inner(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **OPTIONS)(function))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and its machine code is cached."""
    dispatcher = numba.njit(nogil=True, **OPTIONS)(function)
    dispatcher._cache = CheckedCache(function)
    return cast(Function, dispatcher)


def bind(function: Any, *arguments: Any) -> Callable[[], Any]:
    """A kernel with its arguments filled in. Their types are worked out once, which saves most of a call's cost."""
    return functools.partial(function.compile(tuple(map(_type_of, arguments))), *map(_plain, arguments))


_element_type = functools.cache(numba.from_dtype)


def _type_of(argument: Any) -> Any:
    """As `numba.typeof`, which takes a millisecond over each record."""
    if isinstance(argument, tuple):
        return numba.types.BaseTuple.from_types([_type_of(item) for item in argument], type(argument))
    if isinstance(argument, np.ndarray):
        assert argument.flags.c_contiguous
        return numba.types.Array(_element_type(argument.dtype), argument.ndim, "C")
    return _element_type(argument.dtype) if isinstance(argument, np.void) else numba.typeof(argument)


def _plain(argument: Any) -> Any:
    """A record, the one row of its array, as bare bytes, or NumPy would spell out its fields for each call."""
    if isinstance(argument, tuple):
        return tuple(map(_plain, argument))
    return cast(np.ndarray, argument.base).view(np.uint8) if isinstance(argument, np.void) else argument


@functools.cache
def source_digest(folder: Path) -> str:
    """Covers every file that a kernel in `folder` may call or take a constant from, which numba's cache does not."""
    package = Path(__file__).parents[1]
    files = {*folder.glob("*.py"), *package.glob("kernels/*.py"), package / "state.py"}
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()


@functools.cache
def announce_compiling() -> None:
    logging.getLogger("cactus_edge").warning("compiling the tracker for this processor; later starts skip this")


class CheckedCache(caching.NullCache):
    """One checksummed file per kernel. A file that is stale, damaged or unwritable only costs a compilation."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.name = f"{function.__module__}.{function.__qualname__}"
        # Read now, since an upgrade may replace the files while this code is running.
        self.sources = source_digest(Path(function.__code__.co_filename).parent)

    def _path(self, signature: Any, codegen: Any) -> Path:
        folder = os.environ.get("CACTUS_CACHE_DIR") or platformdirs.user_cache_dir("cactus-edge")
        build = (numba.__version__, numba.config.PYVERSION, numba.config.BOUNDSCHECK, codegen.magic_tuple())
        key = hashlib.sha256(f"{self.sources}{build}{signature}".encode()).hexdigest()
        return Path(folder, f"{self.name}-{key[:24]}")

    def load_overload(self, signature: Any, context: Any) -> Any:
        with contextlib.suppress(OSError):
            stored = self._path(signature, context.codegen()).read_bytes()
            digest, code = stored[:DIGEST_BYTES], stored[DIGEST_BYTES:]
            if hashlib.sha256(code).digest() == digest:
                rtsys.initialize(context)
                return compiler.CompileResult._rebuild(context, *pickle.loads(code))
        announce_compiling()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        path, code = self._path(signature, result.codegen), serialize.dumps(result._reduce())
        with contextlib.suppress(OSError, CactusError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with atomic(path) as temporary:
                temporary.write_bytes(hashlib.sha256(code).digest() + code)
