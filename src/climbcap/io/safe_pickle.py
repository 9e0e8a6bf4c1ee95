"""Pickles of arrays, read through an allow-list so that a file cannot run code."""

import copyreg
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from climbcap.errors import InputError, reading


class _StandIn:
    """Keeps the state of a class that is never imported, and turns it into an array."""

    state: dict[str, Any]

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.state = state

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.values(), dtype)

    def values(self) -> np.ndarray:
        raise NotImplementedError


class _Chumpy(_StandIn):
    def values(self) -> np.ndarray:
        return np.asarray(self.state["x"])


class _ChumpySelect(_StandIn):
    def values(self) -> np.ndarray:
        chosen = np.asarray(self.state["a"]).ravel()[self.state["idxs"]]
        return chosen.reshape(self.state.get("preferred_shape") or -1)


class _SparseColumns(_StandIn):
    layout = scipy.sparse.csc_array

    def values(self) -> np.ndarray:
        parts = tuple(self.state[key] for key in ("data", "indices", "indptr"))
        matrix = self.layout(parts, shape=self.state.get("_shape") or self.state["shape"])
        matrix.check_format()  # SciPy trusts the indices when it fills the array.
        return matrix.toarray()


class _SparseRows(_SparseColumns):
    layout = scipy.sparse.csr_array


def _latin1_bytes(text: str, encoding: str) -> bytes:
    """How Python 3 spells bytes in protocol 2, without opening the codec registry to the file."""
    return text.encode("latin1")


_ALLOWED: dict[str, Any] = {
    "numpy.ndarray": np.ndarray,
    "numpy.dtype": np.dtype,
    "numpy._core.multiarray._reconstruct": np.empty(0).__reduce__()[0],
    "numpy._core.multiarray.scalar": np.float64(0).__reduce__()[0],
    "numpy._core.numeric._frombuffer": np.empty(1).__reduce_ex__(5)[0],
    "copyreg._reconstructor": copyreg._reconstructor,  # type: ignore[attr-defined]
    "builtins.object": object,
    "builtins.set": set,
    "_codecs.encode": _latin1_bytes,
    "chumpy.ch.Ch": _Chumpy,
    "chumpy.reordering.Select": _ChumpySelect,
    "scipy.sparse._csc.csc_matrix": _SparseColumns,
    "scipy.sparse._csc.csc_array": _SparseColumns,
    "scipy.sparse._csr.csr_matrix": _SparseRows,
    "scipy.sparse._csr.csr_array": _SparseRows,
}
_MODULES_TODAY = {
    "__builtin__": "builtins",
    "copy_reg": "copyreg",
    "numpy.core.multiarray": "numpy._core.multiarray",
    "numpy.core.numeric": "numpy._core.numeric",
    "scipy.sparse.csc": "scipy.sparse._csc",
    "scipy.sparse.csr": "scipy.sparse._csr",
}


def read_pickle(path: Path) -> Any:
    """The file's content. Pass its chumpy and sparse values to `np.asarray`."""

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            known = f"{_MODULES_TODAY.get(module, module)}.{name}"
            if known not in _ALLOWED:
                raise InputError(
                    f"{path}: refused: this pickle calls {module}.{name}, which is not plain data"
                )
            return _ALLOWED[known]

    with reading(path, "pickle"), path.open("rb") as file:
        return Unpickler(file, encoding="latin1").load()
