"""Files in SMPL's format, made from a distorted default body."""

import pickle
import sys
import types
from importlib.resources import files
from unittest import mock

import numpy as np
import scipy.sparse


def smpl_arrays():
    arrays = dict(np.load(files("climbcap") / "body" / "anny.npz"))
    arrays["v_template"] = arrays["v_template"] * (1.05, 0.98, 1.03) + (0.01, -0.22, 0.03)
    count = len(arrays["v_template"])
    arrays["posedirs"] = np.random.default_rng(0).normal(0, 2e-4, (count, 3, 207)).astype(np.float32)
    arrays["kintree_table"] = arrays["kintree_table"].astype(np.uint32)
    return arrays


def write_chumpy_pickle(path, arrays):
    """As Python 2 wrote them: chumpy objects, a sparse regressor and the module paths of the time."""
    modules = {name: types.ModuleType(name) for name in ("chumpy", "chumpy.ch", "chumpy.reordering")}
    Ch = modules["chumpy.ch"].Ch = type("Ch", (), {"__module__": "chumpy.ch"})
    Select = modules["chumpy.reordering"].Select = type("Select", (), {"__module__": "chumpy.reordering"})

    def make(kind, **state):
        instance = kind()
        vars(instance).update(state, _dirty_vars={"x"})
        return instance

    padded = np.concatenate([arrays["shapedirs"], np.ones_like(arrays["shapedirs"])], axis=-1)
    kept = np.arange(padded.size).reshape(padded.shape)[..., : arrays["shapedirs"].shape[-1]]
    content = arrays | {
        "v_template": make(Ch, x=arrays["v_template"]),
        "shapedirs": make(Select, a=make(Ch, x=padded), idxs=kept.ravel(), preferred_shape=kept.shape),
        "J_regressor": scipy.sparse.csc_matrix(arrays["J_regressor"]),
        "bs_style": "lbs",
    }
    with mock.patch.dict(sys.modules, modules):
        data = pickle.dumps(content, protocol=2)
    path.write_bytes(
        data.replace(b"cnumpy._core.", b"cnumpy.core.").replace(b"sparse._csc\n", b"sparse.csc\n")
    )
