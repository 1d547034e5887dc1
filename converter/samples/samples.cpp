#include "converter/samples/samples.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "converter/error.h"
#include "converter/images/image_input.h"
#include "converter/samples/npz_samples.h"
#include "converter/samples/sound_samples.h"
#include "converter/samples/text_feed.h"
#include "converter/samples/text_samples.h"
#include "converter/warning.h"
#include "runtime/files/download.h"
#include "runtime/files/file.h"
#include "runtime/files/folder.h"
#include "runtime/files/npy.h"
#include "runtime/files/photo/photo.h"
#include "runtime/files/sound/sound_file.h"

namespace rt::converter {
namespace {

namespace fs = std::filesystem;

bool has_extension(const fs::path& file, std::string_view extension) {
  return std::ranges::equal(file.extension().string(), extension,
                            [](unsigned char a, char b) { return std::tolower(a) == b; });
}

bool is_npz(const fs::path& file) { return has_extension(file, ".npz"); }

/// A model with a tokenizer takes any file for text that is no archive. A pipe cannot be looked
/// into without using it up.
bool is_text(const fs::path& file, const Graph& graph) {
  if (has_extension(file, ".txt")) return true;
  return has_tokenizer(graph) && !is_npz(file) &&
         !(fs::is_regular_file(file) && io::peek(file, 4) == "PK\3\4");
}

class ImageSamples final : public Samples {
 public:
  /// Leaves out the files that cannot be decoded, which may be all.
  ImageSamples(const std::vector<fs::path>& files, ImageInput input) : input_(std::move(input)) {
    for (const fs::path& file : files) {
      try {
        io::read_photo(file);
        files_.push_back(file);
      } catch (const std::runtime_error& error) {
        warn("skipped '{}': {}", file.string(), error.what());
      }
    }
  }

  size_t size() const override { return files_.size(); }
  void for_each(const std::function<void(const Sample&)>& visit) const override {
    for (const fs::path& file : files_) {
      const Sample sample = {input_.tensor(io::read_photo(file).frame())};
      visit(sample);
    }
  }
  std::string preprocessing() const override { return "photos with " + input_.flags(); }

 private:
  ImageInput input_;
  std::vector<fs::path> files_;
};

/// A data set may have a file of labels beside each sample, so only the first few are named.
void warn_of_strays(const std::vector<fs::path>& files, const std::vector<fs::path>& used,
                    std::string_view kind) {
  constexpr size_t kMostNamed = 20;
  size_t count = 0;
  for (const fs::path& file : files) {
    if (std::ranges::binary_search(used, file)) continue;
    if (++count > kMostNamed) continue;
    const char* what = io::describe_failed_download(io::peek(file, io::kSniffedBytes));
    warn("skipped '{}': it is {}", file.string(),
         what ? what : fmt::format("no readable {}", kind));
  }
  if (count > kMostNamed) warn("skipped {} more such files", count - kMostNamed);
}

/// The samples are the .npz files, the sounds or the images, whichever there are most of, and else
/// the texts.
std::unique_ptr<Samples> open_folder(const fs::path& folder, const Graph& graph,
                                     const ImageInput* image) {
  const std::vector<fs::path> files = io::list_files(folder);
  std::vector<fs::path> arrays;
  std::vector<fs::path> images;
  std::vector<fs::path> sounds;
  std::vector<fs::path> texts;
  for (const fs::path& file : files) {
    if (std::error_code unreadable; !fs::is_regular_file(file, unreadable)) continue;
    if (is_npz(file)) {
      arrays.push_back(file);
    } else if (has_extension(file, ".txt")) {
      texts.push_back(file);
    } else if (io::is_named_as_sound(file)) {
      sounds.push_back(file);
    } else if (io::is_photo(file)) {
      images.push_back(file);
    }
  }
  if (!arrays.empty() && arrays.size() >= std::max(images.size(), sounds.size())) {
    warn_of_strays(files, arrays, ".npz file");
    return open_npz_samples(std::move(arrays), graph, true, image);
  }
  if (!sounds.empty() && sounds.size() >= images.size() && image == nullptr) {
    warn_of_strays(files, sounds, "sound file");
    return open_sound_samples(sounds, graph);
  }
  if (images.empty() && !texts.empty() && has_tokenizer(graph)) {
    warn_of_strays(files, texts, ".txt file");
    return open_text_samples(texts, graph);
  }
  warn_of_strays(files, images, "image");
  if (!images.empty()) {
    if (graph.inputs.size() != 1) {
      fail("images can feed one input, but the model has {}; --fix the others, or use an .npz",
           graph.inputs.size());
    }
    auto samples = std::make_unique<ImageSamples>(images, image ? *image : ImageInput(graph, {}));
    if (samples->size() > 0) return samples;
  }
  fail("'{}' holds no readable image, sound or .npz file; put one there for each sample",
       folder.string());
}

}  // namespace

std::unique_ptr<Samples> open_samples(const fs::path& path, const Graph& graph,
                                      const ImageInput* image) {
  if (path.extension() == ".npy") {
    fail("--calibration takes an .npz or a folder, not '{}'; use numpy.savez(file, INPUT=samples)",
         path.string());
  }
  if (fs::is_directory(path)) return open_folder(path, graph, image);
  if (io::is_named_as_sound(path)) return open_sound_samples({path}, graph);
  return is_text(path, graph) ? open_text_samples({path}, graph)
                              : open_npz_samples(std::vector{path}, graph, false, image);
}

}  // namespace rt::converter
