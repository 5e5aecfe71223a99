#include "vocabulary/reference.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cstdlib>

namespace afx::test::vocabulary {
namespace {

constexpr const char* script = R"(
import itertools, json, warnings
import numpy as np
from scipy import fft, linalg, ndimage, signal, special

def conv(x, w, stride=1, padding=0, dilation=1, groups=1):
    rank = w.ndim - 2
    stride, padding, dilation = (np.broadcast_to(v, rank) for v in (stride, padding, dilation))
    x = np.pad(x.astype(float), [(0, 0), (0, 0)] + [(p, p) for p in padding])
    size = (np.array(x.shape[2:]) - dilation * (np.array(w.shape[2:]) - 1) - 1) // stride + 1
    y = np.zeros((len(x), len(w), *size))
    for o, c, *tap in np.ndindex(w.shape):
        at = (slice(t * d, t * d + (n - 1) * s + 1, s) for t, d, n, s in zip(tap, dilation, size, stride))
        y[:, o] += float(w[(o, c, *tap)]) * x[(slice(None), o // (len(w) // groups) * w.shape[1] + c, *at)]
    return y.astype(w.dtype)

def pool(reduce, x, window, stride, padding, fill):
    axes = tuple(range(-len(window), 0))
    x = np.pad(x, [(0, 0)] * (x.ndim - len(window)) + [(p, p) for p in padding], constant_values=fill)
    windows = np.lib.stride_tricks.sliding_window_view(x, window, axes)
    return reduce(windows, axes)[(..., *(slice(None, None, s) for s in stride))]

def recurrence(a, b):
    a, h = (v.astype(np.result_type(b, float)) for v in np.broadcast_arrays(a, b))
    for t in range(1, h.shape[-1]):
        h[..., t] += a[..., t] * h[..., t - 1]
    return h.astype(b.dtype)

def after(write, x, *arguments):
    x = x.copy()
    write(x, *arguments)
    return x

warnings.simplefilter("ignore")
trapezoid = getattr(np, "trapezoid", None) or np.trapz
ours = dict(np.load("ours.npz"))
globals().update(np.load("inputs.npz"))
job = json.load(open("job.json"))
for i, (text, python) in enumerate(job["cases"]):
    try:
        got, wanted = ours[str(i)], np.asarray(eval(python))
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype), (got.shape, got.dtype, wanted.shape, wanted.dtype)
        if got.dtype.kind in "fc":
            limits = np.finfo(got.dtype)
            error = job["epsilons"] * float(limits.eps)
            np.testing.assert_allclose(got, wanted, error, max(error * job["floor"], float(limits.tiny)))
        else:
            np.testing.assert_array_equal(got, wanted)
    except Exception as fault:
        print(text, "is not", python, repr(fault)[:700])
)";

// NOLINTBEGIN(bugprone-command-processor)
std::string python_with_scipy() {
  for (const std::string python : {"python3", "/usr/bin/python3"})
    if (std::system((python + " -c 'import scipy' 2>/dev/null").c_str()) == 0) return python;
  return "";
}

std::string faults_found(const std::string& python, const TemporaryFolder& folder) {
  folder.write("compare.py", script);
  const int status = std::system(
      fmt::format("cd '{}' && {} compare.py > faults 2>&1", folder.path().string(), python)
          .c_str());
  return (status == 0 ? "" : "it failed: ") + folder.read("faults");
}
// NOLINTEND(bugprone-command-processor)

} // namespace

void compare(const NamedArrays& inputs, std::initializer_list<Comparison> all, double epsilons,
             double floor) {
  const TemporaryFolder folder;
  nlohmann::json job{{"epsilons", epsilons}, {"floor", floor}};
  NamedArrays results;
  for (const Comparison& one : all) {
    INFO(one.text);
    results.emplace_back(std::to_string(results.size()), Scalar<bool>(false));
    CHECK_NOTHROW(results.back().value = one.ours());
    job["cases"].push_back({one.text, one.python});
  }
  save_npz(folder.path() / "inputs.npz", inputs);
  save_npz(folder.path() / "ours.npz", results);
  folder.write("job.json", job.dump());
  static const std::string python = python_with_scipy();
  if (python.empty()) WARN("SciPy is not installed, so nothing is compared");
  else CHECK(faults_found(python, folder) == "");
}

} // namespace afx::test::vocabulary
