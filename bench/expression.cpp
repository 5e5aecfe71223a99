#include "expression.hpp"

#include <afx/core/device.hpp>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>
#include <fmt/format.h>

#include <regex.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <system_error>

namespace bench {
namespace {

std::string declaration_of(const std::string& input) {
  regex_t form;
  regcomp(&form,
          "^([A-Za-z_][A-Za-z_0-9]*)=((Array|Matrix|Vector)<(float|double|float16|bf16)>:)?"
          "([1-9][0-9]{0,17}(x[1-9][0-9]{0,17})*)$",
          REG_EXTENDED);
  std::array<regmatch_t, 6> parts{};
  const bool matches = regexec(&form, input.c_str(), parts.size(), parts.data(), 0) == 0;
  regfree(&form);
  if (!matches)
    throw std::invalid_argument(
        fmt::format("'{}' is not an input such as x=1000x20 or A=Matrix<double>:500x500", input));
  const auto part = [&](int i, const char* otherwise = "") {
    return parts[i].rm_so < 0 ? otherwise
                              : input.substr(parts[i].rm_so, parts[i].rm_eo - parts[i].rm_so);
  };
  return fmt::format("const {0}<{1}> {2} = ::input<{1}>({{{3}}});", part(3, "Array"),
                     part(4, "float"), part(1), boost::replace_all_copy(part(5), "x", ","));
}

/// Without a shell.
int status_of(std::vector<std::string> command) {
  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  pid_t child = 0;
  if (const int error =
          posix_spawnp(&child, arguments[0], nullptr, nullptr, arguments.data(), environ))
    throw std::system_error(error, std::generic_category(), command[0]);
  int status = 0;
  return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

} // namespace

int time_expression(const std::string& expression, std::span<const std::string> inputs) {
  std::string declarations;
  for (const std::string& input : inputs) declarations += declaration_of(input);
  if (inputs.empty())
    for (const char* name : {"x", "y", "z"})
      declarations += declaration_of(
          fmt::format("{}={}", name, afx::default_device().is_cuda() ? 1 << 26 : 1 << 23));
  std::string line = expression; // A macro would end at a line break.
  std::replace_if(line.begin(), line.end(), boost::is_any_of("\r\n"), ' ');

  std::string folder = std::filesystem::temp_directory_path() / "afx-bench-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr)
    throw std::system_error(errno, std::generic_category(), folder);
  const std::shared_ptr<void> cleanup(nullptr, [&](void*) { std::filesystem::remove_all(folder); });

  std::vector<std::string> command;
  boost::split(command, std::string_view(AFX_BENCH_COMMAND), boost::is_any_of("|"),
               boost::token_compress_on);
  command.insert(command.end(), {"-DAFX_BENCH_INPUTS=" + declarations,
                                 "-DAFX_BENCH_EXPRESSION=" + line, "-o", folder + "/program"});
  if (status_of(command) != 0) throw std::invalid_argument("the expression does not compile");
  return status_of({folder + "/program"});
}

} // namespace bench
