#include "converter/frontends/tflite/metadata.h"

#include <algorithm>

#include "converter/error.h"
#include "converter/frontends/file_start.h"
#include "converter/frontends/tflite/import.h"
#include "converter/frontends/tflite/metadata_generated.h"
#include "converter/frontends/zip_archive.h"
#include "runtime/files/file.h"
#include "runtime/files/text_file.h"

namespace rt::converter::tflite {
namespace {

constexpr uint64_t kLargestFile = 16 << 20;

template <class Root>
const Root& verified(const std::vector<std::byte>& bytes, const char* identifier) {
  const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
  flatbuffers::Verifier verifier(data,
                                 std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1));
  if (!verifier.VerifyBuffer<Root>(identifier)) fail("The TFLite metadata is damaged");
  return *flatbuffers::GetRoot<Root>(data);
}

/// A list that is absent is empty.
template <class T>
std::vector<const T*> tables(const flatbuffers::Vector<flatbuffers::Offset<T>>* list) {
  std::vector<const T*> all;
  for (uint32_t i = 0; list != nullptr && i < list->size(); ++i) all.push_back(list->Get(i));
  return all;
}

std::vector<float> numbers(const flatbuffers::Vector<float>* list) {
  return list != nullptr ? std::vector<float>(list->begin(), list->end()) : std::vector<float>();
}

/// A copy, for its alignment.
std::vector<std::byte> metadata_buffer(const std::filesystem::path& model) {
  const std::vector<std::byte> file = io::read_file(model);
  const auto& root = verified<meta::Model>(file, nullptr);
  const std::vector<const meta::Buffer*> buffers = tables(root.buffers());
  for (const meta::NamedBuffer* entry : tables(root.metadata())) {
    if (entry->name() == nullptr || entry->name()->string_view() != "TFLITE_METADATA") continue;
    if (entry->buffer() >= buffers.size() || buffers[entry->buffer()]->data() == nullptr) break;
    const auto* data = buffers[entry->buffer()]->data();
    const auto bytes = std::as_bytes(std::span(data->data(), data->size()));
    return {bytes.begin(), bytes.end()};
  }
  return {};
}

void read_image(const meta::TensorMetadata& input, Metadata& found) {
  found.describes_image = true;
  for (const meta::ProcessUnit* unit : tables(input.process_units())) {
    if (const meta::Normalization* normalization = unit->options_as_Normalization()) {
      found.mean = numbers(normalization->mean());
      found.deviation = numbers(normalization->deviation());
      return;
    }
  }
}

/// Any further ones are translations.
const meta::AssociatedFile* label_file(const meta::TensorMetadata& output) {
  for (const meta::AssociatedFile* file : tables(output.associated_files())) {
    const meta::FileType type = file->type();
    if (type == meta::FileType::AxisLabels || type == meta::FileType::ValueLabels) return file;
  }
  return nullptr;
}

}  // namespace

std::optional<Metadata> read_metadata(const std::filesystem::path& model) {
  if (!is_model(read_start(model))) return std::nullopt;
  const std::vector<std::byte> bytes = metadata_buffer(model);
  if (bytes.empty()) return std::nullopt;
  const auto subgraphs = tables(verified<meta::ModelMetadata>(bytes, "M001").subgraphs());
  if (subgraphs.empty()) return std::nullopt;
  Metadata found;
  for (const meta::TensorMetadata* input : tables(subgraphs[0]->inputs())) {
    const meta::Content* content = input->content();
    if (content == nullptr || content->properties_as_ImageProperties() == nullptr) continue;
    read_image(*input, found);
    break;
  }
  std::vector<const meta::AssociatedFile*> files;
  for (const meta::TensorMetadata* output : tables(subgraphs[0]->outputs())) {
    if (const meta::AssociatedFile* file = label_file(*output)) files.push_back(file);
  }
  if (files.size() == 1) {
    found.labels = read_packed_file(model, flatbuffers::GetString(files[0]->name()));
  }
  return found;
}

std::string read_packed_file(const std::filesystem::path& model, const std::string& name) {
  if (!is_model(read_start(model))) return "";
  std::optional<ZipArchive> archive;
  try {
    archive.emplace(model);
  } catch (const Error&) {
    return "";
  }
  if (std::ranges::count(archive->names(), name) == 0) return "";
  ZipArchive::Entry entry = archive->open(name);
  if (entry.size() > kLargestFile) fail("The packed file '{}' is too large", name);
  std::string text(entry.size(), '\0');
  entry.read(std::as_writable_bytes(std::span(text)));
  return io::decode_text(text, name);
}

}  // namespace rt::converter::tflite
