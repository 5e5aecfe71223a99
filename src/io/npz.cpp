// The npz format: a zip archive with an npy file for each array.

#include "io/npy.hpp"
#include "io/zip.hpp"

#include <afx/io/npy.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <set>

namespace afx {
namespace {

constexpr char npy_suffix[] = ".npy";

std::vector<std::string> array_names(const std::vector<io::ZipMember>& members) {
  std::vector<std::string> names;
  for (const io::ZipMember& member : members)
    if (member.name.ends_with(npy_suffix))
      names.push_back(member.name.substr(0, member.name.size() - std::strlen(npy_suffix)));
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
    io::ZipWriter archive(path);
    for (const detail::NamedArray& array : arrays)
      io::with_npy(array.value, [&](std::span<const std::string_view> parts) {
        archive.add(array.name + npy_suffix, parts, deflates);
      });
    archive.commit();
  });
}

} // namespace

std::vector<std::string> npz_names(const std::string& path) {
  return io::about_file("npz_names", path,
                        [&] { return array_names(list_zip(io::InputFile(path))); });
}

detail::Value detail::npz_contents(DType type, const std::string& path, const std::string& name) {
  return io::about_file("load_npz", path, [&] {
    const io::InputFile file(path);
    const std::vector<io::ZipMember> members = list_zip(file);
    // Appending to an archive replaces a member by a later one of its name.
    const auto member = std::find_if(members.rbegin(), members.rend(), [&](const auto& candidate) {
      return candidate.name == name + npy_suffix;
    });
    if (member == members.rend())
      fail<IoError>("it has no array {}; it has: {:.400}", io::excerpt(name),
                    fmt::to_string(fmt::join(array_names(members), ", ")));
    const std::unique_ptr<io::Input> input = open_member(file, *member);
    Value x = read_npy(*input);
    if (input->left() > 0) fail<IoError>("{} holds more than its array", io::excerpt(name));
    return io::as_requested(std::move(x), type);
  });
}

void save_npz(const std::string& path, const NamedArrays& arrays) {
  write_npz(path, arrays, false);
}

void save_npz_compressed(const std::string& path, const NamedArrays& arrays) {
  write_npz(path, arrays, true);
}

} // namespace afx
