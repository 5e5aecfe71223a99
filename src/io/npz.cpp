// The npz format: a zip archive with an npy file for each array.

#include "io/npy.hpp"
#include "io/zip.hpp"

#include <afx/io/npy.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <set>

namespace afx {
namespace {

constexpr char npy_suffix[] = ".npy";

std::vector<std::string> array_names(const std::vector<std::string>& members) {
  std::vector<std::string> names;
  for (const std::string& member : members)
    if (member.ends_with(npy_suffix))
      names.push_back(member.substr(0, member.size() - std::strlen(npy_suffix)));
  return names;
}

void write_npz(const std::string& path, const NamedArrays& arrays, bool deflates) {
  std::set<std::string_view> names;
  for (const auto& [name, value] : arrays) {
    if (name.size() > 1024 || name.find('\0') != std::string::npos)
      fail<ValueError>("save_npz: the name {} has a null character or over 1024 bytes",
                       io::excerpt(name));
    if (!names.insert(name).second)
      fail<ValueError>("save_npz: two arrays are named {}", io::excerpt(name));
  }
  io::about_file("save_npz", path, [&] {
    std::vector<io::ZipMember> members;
    for (const auto& [name, value] : arrays)
      members.push_back({name + npy_suffix, io::npy_bytes(value)});
    io::write_zip(path, members, deflates);
  });
}

} // namespace

std::vector<std::string> npz_names(const std::string& path) {
  return io::about_file("npz_names", path,
                        [&] { return array_names(io::ZipReader(path).names()); });
}

detail::Value detail::npz_contents(DType type, const std::string& path, const std::string& name) {
  return io::about_file("load_npz", path, [&] {
    const io::ZipReader archive(path);
    const std::vector<std::string> members = archive.names();
    // Appending to an archive replaces a member by a later one of its name.
    const auto member = std::find(members.rbegin(), members.rend(), name + npy_suffix);
    if (member == members.rend())
      fail<IoError>("it has no array {}; it has: {:.400}", io::excerpt(name),
                    fmt::to_string(fmt::join(array_names(members), ", ")));
    return io::as_requested(read_npy(*archive.open(members.rend() - member - 1)), type);
  });
}

void save_npz(const std::string& path, const NamedArrays& arrays) {
  write_npz(path, arrays, false);
}

void save_npz_compressed(const std::string& path, const NamedArrays& arrays) {
  write_npz(path, arrays, true);
}

} // namespace afx
