"""Every public name is in a case of the rules' tests, or is listed here as needing none."""

import re
import shutil
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent.parent / "scripts"))
from manual import public_names  # noqa: E402

# Their results are integers or bool.
STEPWISE = """
all allclose any argmax argmin argpartition argsort array_equal bernoulli bitwise_and bitwise_invert
bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor categorical count_nonzero digitize
equal flatnonzero greater greater_equal isclose isfinite isin isinf isnan less less_equal lexsort
logical_and logical_not logical_or logical_xor matrix_rank nanargmax nanargmin nonzero not_equal
rand_poisson ravel_multi_index searchsorted signbit unravel_index
"""
# interface.cpp and mpi/derivatives.cpp check that these are refused, or how they pass a derivative.
TESTED_APART = """
all_gather all_reduce broadcast checkpoint custom_vjp distribute from_local grad hessian histogram
jacobian jvp local rand_gamma read_pointer stop_gradient strided_pointer to_dlpack tree_map
value_and_grad vjp vmap write_pointer
"""
# They take no array's elements, or give no array.
UNRELATED = """
adopt arange as_mdspan barrier bf16 blackman borrow borrow_eigen broadcast_shapes check col_major
default_device devices eigen_map ellipsis eval explain fftfreq float16 from_dlpack from_eigen
from_host full full_like hamming hanning indices is_split items keepdims linspace load_csv
load_matrix_market load_npy load_npz load_safetensors load_sparse_matrix_market local_offset
logspace memory_use mpi newaxis npz_names offload prefetch rand_exponential randint randu rank
reset_stats rfftfreq row_major safetensors_names save_csv save_matrix_market save_npy save_npz
save_npz_compressed save_safetensors seed set_default_device size stats synchronize timeit to_eigen
trim_memory with_status zeros zeros_like
"""


def main():
    if not shutil.which("clang++-19") or not shutil.which("mpicxx"):
        sys.exit(77)
    cases = " ".join(path.read_text() for path in HERE.glob("rules_*.cpp"))
    called = set(re.findall(r"\b(\w+)(?:<[^()]*>)?\(", cases))
    listed = set((STEPWISE + TESTED_APART + UNRELATED).split())
    functions = {name for name in public_names() if name[0].islower()}
    if forgotten := functions - called - listed:
        sys.exit(f"no derivative is tested for: {' '.join(sorted(forgotten))}")
    if gone := listed - functions:
        sys.exit(f"these are not public: {' '.join(sorted(gone))}")


if __name__ == "__main__":
    main()
