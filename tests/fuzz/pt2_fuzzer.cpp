// An input is a bundle of the archive's entries, or else a zip file as it is.
#include <zip.h>

#include <cstdlib>

#include "converter/frontends/pt2/import.h"
#include "tests/fuzz/bundle.h"
#include "tests/fuzz/convert_file.h"

namespace {

using namespace rt::fuzz;

std::filesystem::path write_archive(const std::vector<BundledFile>& files) {
  std::filesystem::path path = scratch_folder() / "model.pt2";
  zip_t* archive = zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
  if (archive == nullptr) std::abort();
  for (const auto& [name, content] : files) {
    zip_source_t* source = zip_source_buffer(archive, content.data(), content.size(), 0);
    const zip_int64_t index = zip_file_add(archive, name.c_str(), source, ZIP_FL_OVERWRITE);
    if (index < 0) std::abort();
    zip_set_file_compression(archive, index, ZIP_CM_STORE, 0);
  }
  if (zip_close(archive) != 0) std::abort();
  return path;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string input(data, data + size);
  if (rt::converter::pt2::may_be_archive(input)) {
    convert_file(write_scratch_file("model.pt2", {data, size}));
  } else if (const std::vector<BundledFile> files = unbundle(input); !files.empty()) {
    convert_file(write_archive(files));
  }
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  static const TextMutator mutator(code_words(rt::converter::pt2::list_operators()));
  const std::string input(data, data + size);
  if (rt::converter::pt2::may_be_archive(input)) return LLVMFuzzerMutate(data, size, max_size);
  return hand_back(mutate_bundle(input, mutator, seed), data, size, max_size);
}
// NOLINTEND(readability-identifier-naming)
