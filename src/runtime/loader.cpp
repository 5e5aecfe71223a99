#include "runtime/loader.hpp"

#include "runtime/counters.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/host/processors.hpp"
#include "runtime/host/threads.hpp"
#include "runtime/lock.hpp"
#include "runtime/run/repeat.hpp"
#include "runtime/span.hpp"
#include "support/lru_cache.hpp"
#include "support/text.hpp"

#include <afx/core/options.hpp>

#include <algorithm>
#include <atomic>
#include <map>

namespace afx::runtime {
namespace {

struct MemoryCache : LruCache<std::shared_ptr<Module>> {
  MemoryCache() : LruCache(2048, 32 * mebibyte) {}
};

/// A kernel that is not in memory, and its uses in a plan.
struct Job {
  std::vector<KernelCode*> kernels;
  std::string code;
  bool from_disk = false;
  bool is_kept = false;
  std::string failure;
};

void build(Job& job, const Compiler& compiler, const DiskCache& disk) {
  const std::string& source = job.kernels.front()->source;
  const std::string key = digest(compiler.fingerprint() + source);
  if (auto code = disk.find(key)) {
    job.code = std::move(*code);
    job.from_disk = true;
    return;
  }
  try {
    const Span span("compilation", job.kernels.front()->name().c_str());
    job.code = compiler.compile(source);
    job.is_kept = disk.store(key, job.code);
  } catch (const DeviceError& error) {
    job.failure = error.what();
  }
}

void build_in_parallel(const std::vector<Job*>& jobs, const Compiler& compiler) {
  const Unlock unlock;
  const DiskCache disk(detail::options().cache_dir, compiler.architecture());
  std::atomic<std::size_t> next = 0;
  run_on_new_threads(std::min(count_of(jobs), thread_count()), [&](int /*thread*/) {
    for (std::size_t i = next++; i < jobs.size(); i = next++) build(*jobs[i], compiler, disk);
  });
}

std::shared_ptr<Module> module_of(const Job& job, Backend& backend) {
  if (!job.code.empty()) {
    ++(job.from_disk ? counters().disk_cache_hits : counters().compilations);
    return backend.load(job.code);
  }
  const KernelCode& code = *job.kernels.front();
  auto interpreted =
      code.sequence ? backend.interpret(*code.sequence) : backend.interpret(code.kernel);
  if (interpreted == nullptr && backend.profile().is_gpu) throw DeviceError(job.failure);
  static bool warned = false;
  if (!job.failure.empty() && !std::exchange(warned, true))
    log_line(fmt::format("using the interpreter, which is slower, because {}", job.failure));
  if (interpreted == nullptr) throw NeedsCompiler(job.failure);
  return interpreted;
}

std::vector<KernelCode*> kernels_of(Plan& plan) {
  std::vector<KernelCode*> kernels;
  for (Step& step : plan.steps) {
    if (auto* kernel = std::get_if<KernelStep>(&step.work)) kernels.push_back(kernel->code.get());
    if (step.chunks) kernels.push_back(step.chunks->kernel.code.get());
  }
  return kernels;
}

void log_kernel(const KernelCode& code) {
  if (detail::options().debug >= 4)
    log_line(code.sequence ? code.sequence->listing() : code.kernel.listing());
  if (detail::options().debug >= 3) log_line(code.source);
}

} // namespace

void compile_into_cache(Plan& plan, const Compiler& compiler) {
  std::map<std::string, Job> jobs;
  std::vector<Job*> queue;
  for (KernelCode* kernel : kernels_of(plan)) jobs[kernel->source].kernels.push_back(kernel);
  for (KernelCode* kernel : {plan.loop ? kernel_for(plan, Pace::one_launch) : nullptr,
                             plan.stencil ? kernel_for(plan, Pace::in_blocks) : nullptr})
    if (kernel != nullptr) jobs[kernel->source].kernels.push_back(kernel);
  queue.reserve(jobs.size());
  for (auto& [source, job] : jobs) queue.push_back(&job);
  build_in_parallel(queue, compiler);

  for (const Job* job : queue) {
    if (!job->failure.empty()) throw DeviceError(job->failure);
    if (!job->from_disk && !job->is_kept)
      fail<IoError>("the kernel cache '{}' cannot be warmed: it is not a private folder with room",
                    detail::options().cache_dir);
  }
}

bool load_kernels(std::span<KernelCode* const> kernels, Backend& backend) {
  auto& memory = immortal<MemoryCache>();
  const Compiler* compiler = backend.compiler();

  std::map<std::string, Job> jobs;
  for (KernelCode* kernel : kernels) {
    if (kernel->module != nullptr) continue;
    const std::string key = fmt::format("{} {}\n{}", static_cast<const void*>(&backend),
                                        static_cast<const void*>(compiler), kernel->source);
    if (const auto* module = memory.find(key)) kernel->module = *module;
    else jobs[key].kernels.push_back(kernel);
  }

  std::vector<Job*> queue;
  for (auto& [key, job] : jobs) {
    log_kernel(*job.kernels.front());
    if (compiler != nullptr) queue.push_back(&job);
  }
  if (!queue.empty()) build_in_parallel(queue, *compiler);
  // Another thread may have loaded some meanwhile, and its graphs need those very modules.
  for (auto& [key, job] : jobs) {
    const auto& module = memory.insert(key, module_of(job, backend));
    for (KernelCode* kernel : job.kernels)
      if (kernel->module == nullptr) kernel->module = module;
  }
  return queue.empty();
}

bool load_kernels(Plan& plan, Backend& backend) {
  if (plan.is_loaded) return true;
  const bool has_kept_lock = load_kernels(kernels_of(plan), backend);
  plan.is_loaded = true;
  return has_kept_lock;
}

} // namespace afx::runtime
