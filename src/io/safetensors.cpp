// The safetensors format: the length of a header, the header in JSON, and the tensors' elements,
// which are little-endian and row-major, and follow each other without gaps.

#include "graph/build.hpp"
#include "graph/transfer.hpp"
#include "io/elements.hpp"
#include "io/files.hpp"

#include <afx/io/safetensors.hpp>
#include <afx/ops/run.hpp>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

namespace afx::io {
namespace {

using nlohmann::json;

constexpr std::uint64_t longest_tensor_header = 100'000'000; // The format's own limit.
constexpr std::string_view metadata_key = "__metadata__";
/// In the order of DType. The format has no complex128.
constexpr std::array<std::string_view, 14> tensor_types{"BOOL", "I8",  "I16", "I32", "I64",
                                                        "U8",   "U16", "U32", "U64", "F16",
                                                        "BF16", "F32", "F64", "C64"};

struct Tensor {
  std::string name;
  std::string type;
  std::vector<std::uint64_t> shape;
  std::uint64_t begin;
  std::uint64_t end;
};

std::vector<std::uint64_t> counts_in(const json& entry, const std::string& name, const char* key) {
  const auto list = entry.find(key);
  if (list == entry.end() || !list->is_array() ||
      !std::all_of(list->begin(), list->end(),
                   [](const json& n) { return n.is_number_unsigned(); }))
    fail<IoError>("tensor {} has no list of whole numbers for its {}", excerpt(name), key);
  return list->get<std::vector<std::uint64_t>>();
}

json parsed_header(const std::string& text) {
  std::set<std::string> names;
  const auto watch = [&](int depth, json::parse_event_t event, const json& item) {
    if (depth > 4) throw IoError("its header is nested too deeply");
    if (depth == 1 && event == json::parse_event_t::key &&
        !names.insert(item.get<std::string>()).second)
      fail<IoError>("it has two tensors named {}", excerpt(item.get<std::string>()));
    return true;
  };
  json header = json::parse(text, watch, false);
  if (!header.is_object())
    throw IoError("it is not a safetensors file: its header is not a JSON object");
  return header;
}

class TensorFile {
public:
  explicit TensorFile(const std::string& path) : file_(path) {
    InputFile::Part input = file_.from(0);
    input.require(8, "the length of a header");
    const auto length = input.take<std::uint64_t>();
    if (length > std::min<std::uint64_t>(input.left(), longest_tensor_header))
      fail<IoError>("it is cut short, or not a safetensors file: its header claims {} bytes, of {}",
                    length, input.left());
    const json header = parsed_header(input.take(static_cast<int64_t>(length)));
    start_ = 8 + length;
    for (const auto& [name, entry] : header.items()) {
      if (name == metadata_key) continue;
      const std::vector<std::uint64_t> offsets = counts_in(entry, name, "data_offsets");
      if (offsets.size() != 2 || offsets[0] > offsets[1] || !entry.contains("dtype") ||
          !entry["dtype"].is_string())
        fail<IoError>("tensor {} lacks a dtype, or a beginning and an end", excerpt(name));
      tensors.push_back(
          {name, entry["dtype"], counts_in(entry, name, "shape"), offsets[0], offsets[1]});
    }
    std::ranges::sort(tensors, {}, [](const Tensor& t) { return std::pair(t.begin, t.end); });
    std::uint64_t end = 0;
    for (const Tensor& tensor : tensors)
      if (std::exchange(end, tensor.end) != tensor.begin)
        fail<IoError>("tensor {} does not begin where the one before it ends",
                      excerpt(tensor.name));
    if (end != static_cast<std::uint64_t>(input.left()))
      fail<IoError>("its header claims {} bytes of data, and it has {}", end, input.left());
  }

  Value read(const std::string& name) const {
    const auto tensor = std::ranges::find(tensors, name, &Tensor::name);
    if (tensor == tensors.end())
      fail<IoError>("it has no tensor named {}; safetensors_names lists the {} that it has",
                    excerpt(name), tensors.size());
    const auto* known = std::ranges::find(tensor_types, tensor->type);
    if (known == tensor_types.end())
      fail<IoError>("tensor {} has the type {}, which afx lacks", excerpt(name),
                    excerpt(tensor->type));
    const auto type = static_cast<DType>(known - tensor_types.begin());
    const Shape shape(tensor->shape);
    require_valid("its shape", shape);
    const std::uint64_t bytes = tensor->end - tensor->begin;
    if (static_cast<std::uint64_t>(shape.elements()) * size_of(type) != bytes)
      fail<IoError>("tensor {} is {} of shape {}, and has {} bytes", excerpt(name), text(type),
                    text(shape), bytes);
    InputFile::Part input(file_, start_ + tensor->begin, bytes);
    return graph::produce(type, shape, default_device(), [&](std::span<std::byte> elements) {
      input.read(elements);
      if (type == DType::boolean)
        for (std::byte& element : elements) element = std::byte{element != std::byte{0}};
    });
  }

  std::vector<Tensor> tensors;

private:
  InputFile file_;
  std::uint64_t start_; ///< Of the data.
};

std::string header_of_tensors(const NamedArrays& arrays) try {
  json header = json::object();
  int64_t end = 0;
  for (const auto& [name, x] : arrays) {
    if (name == metadata_key || header.contains(name))
      fail<ValueError>("save_safetensors: the name {} is taken", excerpt(name));
    if (x->type == DType::complex128)
      fail<ValueError>("save_safetensors: the format has no complex128; save the parts of {}",
                       excerpt(name));
    header[name] = {{"dtype", tensor_types[static_cast<std::size_t>(x->type)]},
                    {"shape", std::vector(x->shape.begin(), x->shape.end())},
                    {"data_offsets", {end, end + x->bytes()}}};
    end += x->bytes();
  }
  std::string text = header.dump();
  text.resize(ceil_div(std::ssize(text), 8) * 8, ' ');
  if (text.size() > longest_tensor_header)
    throw ValueError("save_safetensors: the names are too long for the format");
  return text;
} catch (const json::type_error&) {
  throw ValueError("save_safetensors: a name is not UTF-8");
}

} // namespace
} // namespace afx::io

namespace afx {

std::vector<std::string> safetensors_names(const std::string& path) {
  return io::about_file("safetensors_names", path, [&] {
    std::vector<std::string> names;
    for (const io::TensorFile file(path); const io::Tensor& tensor : file.tensors)
      names.push_back(tensor.name);
    return names;
  });
}

detail::Value detail::safetensors_contents(DType type, const std::string& path,
                                           const std::string& name) {
  return io::about_file("load_safetensors", path,
                        [&] { return io::as_requested(io::TensorFile(path).read(name), type); });
}

void save_safetensors(const std::string& path, const NamedArrays& arrays) {
  // The widest elements come first, so that each tensor is aligned.
  NamedArrays ordered = arrays;
  std::ranges::sort(ordered, std::greater(), [](const auto& x) { return size_of(x.value->type); });
  const std::string header = io::header_of_tensors(ordered);
  for (const auto& [name, x] : ordered) detail::verify(x);
  io::about_file("save_safetensors", path, [&] {
    io::OutputFile file(path);
    const std::uint64_t length = header.size();
    file.write(io::as_text(std::as_bytes(std::span(&length, 1))));
    file.write(header);
    for (const auto& [name, x] : ordered)
      graph::inspect(x, [&](std::span<const std::byte> bytes) { file.write(io::as_text(bytes)); });
    file.commit();
  });
}

} // namespace afx
