#pragma once

#include "jit/advisor.hpp"

#include <filesystem>
#include <map>
#include <string>

namespace afx::jit {

/// What is tuned. Cases of one kind differ only in their sizes.
struct Case {
  std::string kind;
  std::vector<int64_t> sizes;

  friend auto operator<=>(const Case&, const Case&) = default;
};

struct Verdict {
  Choice choice;
  double seconds = 0;
  double default_seconds = 0;
};

/// The fastest choices for one device model and one version of a library, kept in a JSON file.
class Table {
public:
  /// With no folder it is never saved. A file that is damaged, or not for this `identity`, is
  /// ignored with a message.
  Table(const std::filesystem::path& folder, std::string identity);

  /// How the names of the files for an identity that starts like this start.
  static std::string file_stem(std::string_view identity);

  bool has(const Case& wanted) const { return verdicts_.contains(wanted); }
  /// Between the measured sizes: the choice of the nearest, if it gained clearly and the next
  /// nearest does not speak against it.
  Choice choice_for(const Case& wanted) const;
  /// Saves it too, with whatever other processes have added meanwhile. Throws IoError.
  void add(const Case& measured, const Verdict& verdict);

private:
  /// Adds the file's verdicts. Returns why it cannot be used, if it is there.
  std::string merge_file();

  std::filesystem::path path_;
  std::string identity_;
  std::map<Case, Verdict> verdicts_;
};

} // namespace afx::jit
