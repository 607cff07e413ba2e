"""How kernels are compiled, and where the machine code is kept."""

import hashlib
import inspect
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numba
from filelock import FileLock
from numba import extending, types
from numba.core import caching, cgutils, codegen, compiler, event

from ogive.cache import cache_folder

# numba's annotations omit some options, and count an intrinsic's typing context as an argument.
_njit: Any = numba.njit
intrinsic: Any = extending.intrinsic

_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}


class _Unfinished(codegen.JITCodeLibrary):
    """The code of a function that is only ever linked into kernels. numba would optimise it and
    make machine code of it, and then do both again for each caller, and for each of theirs."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda *_: None)


class _InnerCompiler(compiler.Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _Unfinished(self.state.targetctx.codegen(), "inner")
        return super().define_pipelines()


def inner(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function that only other kernels call. It has no entry from Python."""
    options |= {"no_cpython_wrapper": True, "_nrt": False, "pipeline_class": _InnerCompiler}
    return _njit(**_OPTIONS, **options)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """Like `inner`, for a small function in a hot loop."""
    return inner(function, forceinline=True)


class _MendingCache(caching.FunctionCache):
    """numba's own fails at every start once one of its files has been cut short."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except (EOFError, pickle.UnpicklingError, ValueError, IndexError):
            self.flush()
            return None


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function that Python calls, and keep it on disk with all that it calls.

    numba notices changes in a function's own file only, so the cache's folder is named after
    every source that the function could reach.
    """
    home = function.__module__  # numba itself watches the file of a kernel from outside
    inside = ".".join(home.split(".")[:2]) if home.startswith("ogive.") else __package__
    sources = _digest(__package__) + _digest(inside)
    config: Any = numba.config
    usual, config.CACHE_DIR = config.CACHE_DIR, str(cache_folder(f"numba/{sources}"))
    try:
        compiled = _njit(nogil=True, **_OPTIONS, **options)(function)
        compiled._cache = _MendingCache(function)
        return compiled
    finally:
        config.CACHE_DIR = usual


def addressed(function: Callable[..., Any]) -> Any:
    """A kernel that allocates nothing, and that others reach through `call_at`. numba would
    otherwise optimise it anew inside each of its callers, and inside each of theirs."""
    return kernel(function, _nrt=False)


def address_for(function: Any, *arguments: Any) -> int:
    """Of a kernel's machine code for arguments like these."""
    compiled = compile_for(function, *arguments)
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


def call_at(result: types.Type) -> Any:
    """For kernels: call an address with three arguments, whose types nothing checks."""

    def lower(context: Any, builder: Any, signature: Any, values: tuple) -> Any:
        kinds, convention = signature.args[1:], context.call_conv
        pointer = convention.get_function_type(result, kinds).as_pointer()
        function = builder.inttoptr(values[0], pointer)
        status, value = convention.call_function(builder, function, result, kinds, values[1:])
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return value

    def call(_: Any, address: Any, first: Any, second: Any, third: Any) -> Any:
        return result(address, first, second, third), lower

    return intrinsic(call)


@intrinsic
def pointer_to(_: Any, value: Any) -> Any:
    """For kernels, until they return. numba passes a tuple of arrays word by word, which for a
    large one is slow to compile and to run."""

    def lower(context: Any, builder: Any, signature: Any, values: tuple) -> Any:
        pointer = cgutils.alloca_once(builder, context.get_data_type(value))
        context.pack_value(builder, value, values[0], pointer)
        return pointer

    return types.CPointer(value)(value), lower


@intrinsic
def value_at(_: Any, pointer: Any) -> Any:
    """The inverse of `pointer_to`, in `inner` functions: it counts no references."""

    def lower(context: Any, builder: Any, signature: Any, values: tuple) -> Any:
        return context.unpack_value(builder, pointer.dtype, values[0])

    return pointer.dtype(pointer), lower


def pointer_like(value: Any) -> types.Type:
    """Stands for such a pointer in `compile_for`."""
    return types.CPointer(numba.typeof(value))


def compile_for(function: Any, *arguments: Any) -> Any:
    """Make a kernel ready for arguments like these. One process compiles; the others wait."""
    signature = tuple(
        each if isinstance(each, types.Type) else numba.typeof(each) for each in arguments
    )
    if signature not in function.overloads:
        with FileLock(cache_folder("numba") / f"{function.__name__}.lock"):
            function.compile(signature)
    return function.overloads[signature]


@contextmanager
def on_compile(callback: Callable[[], None]) -> Iterator[None]:
    """Call back once if anything is compiled, and not just loaded, within this block."""

    class Listener(event.Listener):
        called = False

        def on_start(self, _: event.Event) -> None:
            if not self.called:
                self.called = True
                callback()

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


@cache
def _digest(package: str) -> str:
    """Of the files under a package that define compiled functions."""
    top = Path(inspect.getfile(sys.modules[package]))
    files = sorted(top.parent.rglob("*.py")) if top.name == "__init__.py" else [top]
    sources = (path.read_bytes() for path in files)
    compiled = (text for text in sources if package == __package__ or __name__.encode() in text)
    return hashlib.sha256(b"".join(compiled)).hexdigest()[:8]
