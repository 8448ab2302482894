"""How kernels are compiled and called. It reaches into numba, so pyproject.toml caps numba's version."""

import functools
import hashlib
import operator
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.core import cgutils, codegen, compiler
from numba.core.registry import cpu_target
from numba.core.typing import templates
from numba.extending import intrinsic, lower_builtin

from cactus_edge.kernels.cache import CheckedCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Without numba's runtime a kernel cannot allocate, and passing an array costs no reference count.
# With NUMBA_BOUNDSCHECK, a division by zero raises too.
OPTIONS = {"_nrt": False, "error_model": "python" if numba.config.BOUNDSCHECK else "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Let Python call a function, as it is or through `bind`. It releases the GIL, and its machine code is cached."""
    return cast(Function, _cached(function, CheckedCache(function)))


def inner(function: Function) -> Function:
    """Let kernels call a function, with positional arguments. It is optimised only as a part of each.

    `numba.njit` would also make machine code of it alone, and again for each literal argument.
    """

    class Typing(templates.AbstractTemplate):
        key = function

        def generic(self, kinds: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            return None if keywords else _translate(function, tuple(map(types.unliteral, kinds))).signature

    templates.infer_global(function, types.Function(Typing))

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(context, builder, _translate(function, signature.args), arguments)

    return function


def bind(function: Any, *arguments: Any, pictures: tuple[int, ...] = ()) -> Callable[..., Any]:
    """A kernel with its first arguments filled in. They are laid out once, which saves most of the cost of a call.

    `pictures` has the number of axes of each uint8 array that is still to come.
    """
    layout = np.array(list(_words(arguments)), np.int64)
    entry = _entry(function.py_func, tuple(map(_type_of, arguments)), pictures)

    def bound(*arrays: np.ndarray, _kept_alive: Any = arguments) -> Any:
        return entry(layout, arrays and tuple(map(np.ascontiguousarray, arrays)))

    return bound


def _cached(function: Callable[..., Any], cache: CheckedCache) -> Any:
    dispatcher = numba.njit(nogil=True, **OPTIONS)(function)
    dispatcher._cache = cache
    return dispatcher


class _Unfinished(codegen.JITCodeLibrary):
    """Code that can be linked into a caller, and cannot be run."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@functools.cache
def _translate(function: Callable[..., Any], kinds: tuple[Any, ...]) -> Any:
    flags = cpu_target.options.parse_as_flags(compiler.Flags(), OPTIONS | {"nopython": True})
    flags.no_compile = flags.no_cpython_wrapper = True
    typing, target = cpu_target.typing_context, cpu_target.target_context
    library = _Unfinished(target.codegen(), function.__name__)
    return compiler.compile_extra(typing, target, function, kinds, None, flags, {}, library)


def _call(context: Any, builder: Any, translated: Any, arguments: Any) -> Any:
    context.add_linking_libs([translated.library])
    return context.call_internal(builder, translated.fndesc, translated.signature, arguments)


@functools.cache
def _entry(function: Callable[..., Any], kinds: tuple[Any, ...], pictures: tuple[int, ...]) -> Any:
    """A kernel that reads arguments of these types from their `_words`, and calls the function."""

    @intrinsic
    def unpack(_: Any, layout: Any, later: Any) -> Any:
        translated = _translate(function, (*kinds, *later))

        def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
            address = context.make_array(layout)(context, builder, given[0]).data
            first = builder.load(builder.bitcast(address, context.get_value_type(types.Tuple(kinds)).as_pointer()))
            arguments = [*cgutils.unpack_tuple(builder, first), *cgutils.unpack_tuple(builder, given[1])]
            return _call(context, builder, translated, arguments)

        return translated.signature.return_type(layout, later), emit

    def entry(layout: Any, later: Any) -> Any:
        return unpack(layout, later)

    variant = hashlib.sha256(str(kinds).encode()).hexdigest()
    entry.__qualname__ = f"{function.__module__}.{function.__name__}.{variant}"  # machine code is found by its name
    later = types.BaseTuple.from_types([types.Array(types.uint8, axes, "C") for axes in pictures])
    return _cached(entry, CheckedCache(function, variant)).compile((types.int64[::1], later))


def _words(argument: Any) -> Iterator[int]:
    """A value as compiled code holds it. A record is the address of its array, whose only row it must be."""
    if isinstance(argument, tuple):
        for item in argument:
            yield from _words(item)
    elif isinstance(argument, np.ndarray):
        assert argument.flags.c_contiguous
        yield from (0, 0, argument.size, argument.itemsize, argument.ctypes.data, *argument.shape, *argument.strides)
    elif isinstance(argument, np.void):
        rows = cast(np.ndarray, argument.base)
        assert rows.size == 1
        yield rows.ctypes.data
    else:
        yield operator.index(argument)


_element_type = functools.cache(numba.from_dtype)


def _type_of(argument: Any) -> Any:
    """As `numba.typeof`, which takes a millisecond over each record."""
    if isinstance(argument, tuple):
        return types.BaseTuple.from_types([_type_of(item) for item in argument], type(argument))
    if isinstance(argument, np.ndarray):
        return types.Array(_element_type(argument.dtype), argument.ndim, "C")
    return _element_type(argument.dtype) if isinstance(argument, np.void) else types.int64
