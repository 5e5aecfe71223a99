#include "backends/cpu/host_compiler.hpp"

#include "backends/cpu/thread_pool.hpp"
#include "prelude/space.hpp"
#include "runtime/disk_cache.hpp"
#include "support/file.hpp"
#include "support/shared_library.hpp"
#include "support/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __aarch64__
#include <sleef.h>
#endif

#include <csignal>
#include <filesystem>
#include <sstream>

namespace afx::cpu {

/// The text of the prelude and of kernel/, embedded by the build.
extern const char* const prelude_text;

namespace {

namespace fs = std::filesystem;

struct Architecture {
  std::string name;
  std::vector<std::string> flags;
};

/// Lets kernels call the vector routines of the library that has this one. It names the very file,
/// since the compiler may know of none, or of an older one.
void add_vector_library(Architecture& architecture, const void* routine, int vector_bytes) {
  if (Dl_info library{}; routine != nullptr && dladdr(routine, &library) != 0)
    architecture.flags.insert(
        architecture.flags.end(),
        {fmt::format("-DAFX_VECTOR_BYTES={}", vector_bytes), "-Xlinker", library.dli_fname});
}

/// A level of the psABI rather than -march=native, so that a cache is right on any machine that
/// shares it.
Architecture host_architecture() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2"))
    return {"x86-64", {}};
  const bool avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl");
  Architecture architecture{avx512 ? "x86-64-v4" : "x86-64-v3", {}};
  architecture.flags.push_back("-march=" + architecture.name);
  // Before glibc 2.35 it has only a few of the routines, and not this one.
  if (void* libmvec = dlopen("libmvec.so.1", RTLD_LAZY))
    add_vector_library(architecture, dlsym(libmvec, "_ZGVdN8v_erff"), 32);
  return architecture;
#elif defined(__aarch64__)
  Architecture architecture{"aarch64", {}};
  add_vector_library(architecture, reinterpret_cast<const void*>(&Sleef_expf_u10), 16);
  return architecture;
#else
  return {"generic", {}};
#endif
}

/// A child inherits the signals that are blocked or ignored. A compiler must be able to end on one,
/// and to wait for children of its own.
class OrdinarySignals {
public:
  OrdinarySignals() {
    posix_spawnattr_init(&attributes_);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes_, &signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes_, &signals);
    posix_spawnattr_setflags(&attributes_, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  }
  ~OrdinarySignals() { posix_spawnattr_destroy(&attributes_); }
  OrdinarySignals(const OrdinarySignals&) = delete;
  OrdinarySignals& operator=(const OrdinarySignals&) = delete;

  const posix_spawnattr_t* get() const { return &attributes_; }

private:
  posix_spawnattr_t attributes_{};
};

/// Runs a program without a shell, and returns whether it succeeded. `files` become its descriptors
/// 0, 1, 2 and 3.
bool run(std::vector<std::string> command, const std::array<const File*, 4>& files) {
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (std::string& word : command) argv.push_back(word.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int spare = count_of(files); // Through unused numbers, since a file may itself be among 0 to 3.
  for (const File* file : files) spare = std::max(spare, file->descriptor() + 1);
  for (int i = 0; i < count_of(files); ++i)
    posix_spawn_file_actions_adddup2(&actions, files[i]->descriptor(), spare + i);
  for (int i = 0; i < count_of(files); ++i)
    posix_spawn_file_actions_adddup2(&actions, spare + i, i);
  pid_t child = 0;
  const int failure =
      posix_spawn(&child, argv[0], &actions, OrdinarySignals().get(), argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  errno = failure;
  if (failure != 0) fail<DeviceError>("{} could not be started: {}", command[0], last_error());

  int status = 0; // It stays 0 in a program that reaps its own children; the output then decides.
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
}

/// By its name, or that of the file that it links to.
bool is_gcc(const fs::path& program) {
  std::error_code ignored;
  const std::string names =
      program.filename().string() + ' ' + fs::canonical(program, ignored).filename().string();
  return names.find("g++") != std::string::npos && names.find("clang") == std::string::npos;
}

class HostCompiler : public runtime::Compiler {
public:
  HostCompiler(const fs::path& program, const struct stat& status) {
    const Architecture architecture = host_architecture();
    architecture_ = architecture.name;
    // Nothing here may change a result: no fast-math, and no contraction into FMA.
    command_ = {program,
                "-std=c++17",
                "-O3",
                "-ffp-contract=off",
                "-fno-builtin", // Or the loops that copy lanes become slow string moves.
                "-fno-math-errno",
                "-fno-trapping-math",
                "-fno-exceptions",
                "-fno-stack-protector",
                "-w",
                "-pipe",
                "-fPIC",
                "-shared",
                "-nostdlib",
                "-s",
                "-x",
                "c++",
                "-",
                "-o",
                "/proc/self/fd/3"};
    command_.insert(command_.end(), architecture.flags.begin(), architecture.flags.end());
    // That pass moves a comparison into the branches of a choice before it, and GCC then cannot
    // vectorise the loop.
    if (is_gcc(program)) command_.emplace_back("-fno-tree-pre");
    command_.insert(command_.end(), {"-lm", "-lc"});
    // The file stands for the version, which a warm start could not afford to ask for.
    fingerprint_ = runtime::digest(fmt::format("{} {} {} {}", fmt::join(command_, " "),
                                               status.st_size, status.st_mtime, prelude_text));
  }

  std::string architecture() const override { return architecture_; }
  std::string version() const override { return fs::weakly_canonical(command_[0]).filename(); }
  std::string fingerprint() const override { return fingerprint_; }

  std::string compile(const std::string& source) const override {
    const File input = File::in_memory();
    const File log = File::in_memory();
    const File output = File::in_memory();
    if (!log || !output || !input.write_all(prelude_text + source) ||
        lseek(input.descriptor(), 0, SEEK_SET) != 0)
      fail<DeviceError>("a kernel's source could not be written: {}", last_error());
    const bool succeeded = run(command_, {&input, &log, &log, &output});
    std::string code = output.read_all().value_or("");
    if (!succeeded || !code.starts_with("\177ELF"))
      fail<DeviceError>("{} could not compile a kernel\n{}", command_[0],
                        log.read_all().value_or(""));
    return code;
  }

private:
  std::string architecture_;
  std::vector<std::string> command_;
  std::string fingerprint_;
};

std::unique_ptr<runtime::Compiler> compiler_at(const fs::path& program) {
  struct stat status{};
  if (stat(program.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
      access(program.c_str(), X_OK) != 0)
    return nullptr;
  return std::make_unique<HostCompiler>(fs::absolute(program), status);
}

class HostModule : public runtime::Module {
public:
  explicit HostModule(const std::string& path)
      : library_({path}), entry_(library_.symbol<Entry>("afx_kernel")) {}

  void launch(const ir::Launch& launch, std::span<std::uint64_t> words) const override {
    words[ir::ArgumentLayout::tickets] = std::bit_cast<std::uintptr_t>(&spread);
    spread(entry_, words.data(), launch.grid_x, launch.block_x, launch.splits);
  }

private:
  using Entry = prelude::Entry;

  /// A sequence calls this for its parts.
  static void spread(Entry entry, const std::uint64_t* words, int64_t tasks, int64_t units_each,
                     int64_t splits) {
    const auto units = static_cast<int64_t>(words[ir::ArgumentLayout::outer_units]);
    const auto run_task = [&](int64_t task, int64_t split) {
      entry(words, task * units_each, std::min((task + 1) * units_each, units), split);
    };
    if (tasks * splits == 1) return run_task(0, 0);
    // The tasks of one split are neighbours, since they read the same cache lines.
    parallel_for(tasks * splits, [&](int64_t i) { run_task(i % tasks, i / tasks); });
    if (splits > 1)
      parallel_for(tasks, [&](int64_t task) { run_task(task, prelude::merge_splits); });
  }

  SharedLibrary library_;
  Entry entry_;
};

} // namespace

std::unique_ptr<runtime::Compiler> find_compiler(const std::string& command) {
  if (command.find('/') != std::string::npos) return compiler_at(command);
  const char* path = std::getenv("PATH");
  for (const std::string& name :
       command.empty() ? std::vector<std::string>{"c++", "g++", "clang++"} : std::vector{command}) {
    std::istringstream folders(path == nullptr ? "" : path);
    for (std::string folder; std::getline(folders, folder, ':');)
      if (auto compiler = folder.empty() ? nullptr : compiler_at(fs::path(folder) / name))
        return compiler;
  }
  return nullptr;
}

std::shared_ptr<runtime::Module> load_module(const std::string& code) {
  // Loading from memory needs no writable folder, and cannot be hurt by a change to the cache.
  const File file = File::in_memory();
  if (!file.write_all(code)) fail<DeviceError>("a kernel could not be loaded: {}", last_error());
  // dlopen knows a library by its path, and descriptors are reused, so spell each path differently.
  // A debugger opens that path too, and would take /proc/self for its own process.
  static std::uint64_t loaded = 0;
  std::error_code ignored;
  std::string path = fs::canonical("/proc/self", ignored) / "fd/";
  for (std::uint64_t bits = ++loaded; bits != 0; bits /= 2) path += bits % 2 == 0 ? "./" : ".//";
  return std::make_shared<HostModule>(path + std::to_string(file.descriptor()));
}

} // namespace afx::cpu
