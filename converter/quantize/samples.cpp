#include "converter/quantize/samples.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "converter/error.h"
#include "converter/frontends/zip_archive.h"
#include "converter/images/image_input.h"
#include "converter/ir/can_hold.h"
#include "converter/ir/evaluate.h"
#include "converter/quantize/check_samples.h"
#include "converter/warning.h"
#include "runtime/base/stand_in.h"
#include "runtime/io/npy.h"
#include "runtime/photo/photo.h"

namespace rt::converter {
namespace {

namespace fs = std::filesystem;

struct Input {
  std::string name;
  Type type;
  /// Set for a camera input, whose data may be floats as the source model takes them.
  const ImageInput* camera;
};

bool fits(const Shape& shape, const Sizes& sizes) {
  return std::ranges::equal(shape, sizes, [](int64_t size, Size allowed) {
    return size >= range_of(allowed).min && size <= range_of(allowed).max;
  });
}

/// As in "x float32[1, 3], mask int64[1]".
std::string describe(const std::vector<Input>& inputs) {
  std::vector<std::string> parts;
  for (const Input& input : inputs) {
    const auto& [dtype, shape] = input.type;
    parts.push_back(fmt::format("{} {}{}", input.name, name_of(dtype), to_string(shape)));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

/// By the names that NumPy shows.
std::string list_arrays(std::vector<std::string> keys) {
  for (std::string& key : keys) {
    if (key.ends_with(".npy")) key.erase(key.rfind('.'));
  }
  return keys.empty() ? "none" : fmt::to_string(fmt::join(keys, ", "));
}

/// One array of an .npz, read a sample at a time.
class Column {
 public:
  /// With `whole`, an array that fits the input is one sample even if it could be cut further.
  Column(const ZipArchive& archive, const std::string& key, const Input& input, bool whole)
      : entry_(archive.open(key)), name_(input.name), dtype_(input.type.dtype) {
    std::vector<std::byte> start(std::min<uint64_t>(entry_.size(), io::kMaxNpyHeaderBytes));
    archive.open(key).read(start);
    header_ = io::parse_npy_header(start, key);
    if (header_.data_bytes > entry_.size() - header_.data_offset) fail("'{}' is cut off", key);
    entry_.read(std::span(start).first(header_.data_offset));

    const Shape& all = header_.shape;
    if (input.camera != nullptr && is_float(header_.dtype)) camera_ = input.camera;
    const Sizes wanted = camera_ != nullptr ? camera_->float_shape() : input.type.shape;
    shape_ = all;
    if (all.rank() == wanted.rank() + 1) {
      shape_ = Shape(all.begin() + 1, all.end());
      count_ = all[0];
    } else if (all.rank() == wanted.rank() && all.rank() > 0 && !(whole && fits(all, wanted))) {
      shape_[0] = std::max<int64_t>(range_of(wanted[0]).min, 1);
      count_ = all[0] / shape_[0];
    }
    if (count_ == 0 || !fits(shape_, wanted)) {
      fail("input '{}' has the shape {}, but its data is [{}]; join such samples along axis 0",
           input.name, to_string(wanted), fmt::join(all, ", "));
    }
    // Empty samples are all the same, and no data vouches for their number.
    if (header_.data_bytes == 0) count_ = 1;
  }

  size_t count() const { return count_; }

  Constant next() {
    const size_t bytes = shape_.elements() * size_of(header_.dtype);
    if (position_ == buffer_.bytes.size()) refill(bytes);
    const Constant sample(header_.dtype, shape_,
                          std::span(buffer_.bytes).subspan(position_, bytes));
    position_ += bytes;
    if (camera_ != nullptr) return camera_->pixels_of(converted(sample, DType::Float32));
    if (!can_hold(dtype_, sample)) {
      fail(
          "input '{}' is {}, which cannot hold the {} values of its calibration data; save them "
          "as the model takes them",
          name_, name_of(dtype_), name_of(header_.dtype));
    }
    return converted(sample, dtype_);
  }

 private:
  /// In Fortran order a sample is spread over the whole array, which must then be read at once.
  void refill(size_t sample_bytes) {
    io::NpyHeader part = header_;
    if (!part.fortran_order) {
      part.shape = shape_;
      part.data_bytes = sample_bytes;
    }
    std::vector<std::byte> raw(part.data_bytes);
    entry_.read(raw);
    buffer_ = io::decode_npy_data(part, raw);
    position_ = 0;
  }

  ZipArchive::Entry entry_;
  std::string name_;
  DType dtype_;
  /// Set if the data must be turned back into pixels.
  const ImageInput* camera_ = nullptr;
  io::NpyHeader header_;
  Shape shape_;
  size_t count_ = 1;
  io::Array buffer_;
  size_t position_ = 0;
};

/// An open .npz with a column for each input. A column of one sample serves every sample.
class Table {
 public:
  Table(const fs::path& path, const std::vector<Input>& inputs, bool whole) : archive_(path) {
    const std::vector<std::string> keys = archive_.names();
    try {
      for (const Input& input : inputs) {
        const bool obvious = inputs.size() == 1 && keys.size() == 1;
        const std::string key = obvious ? keys[0] : input.name + ".npy";
        if (std::ranges::find(keys, key) == keys.end()) {
          fail(
              "no array is named '{}'; it holds {}. Save one array for each input, under its name: "
              "{}",
              input.name, list_arrays(keys), describe(inputs));
        }
        count_ = std::max(count_, columns_.emplace_back(archive_, key, input, whole).count());
      }
      for (size_t i = 0; i < inputs.size(); ++i) {
        if (columns_[i].count() == 1 || columns_[i].count() == count_) continue;
        fail("input '{}' has {} samples, but another has {}; give each the same number",
             inputs[i].name, columns_[i].count(), count_);
      }
    } catch (const std::runtime_error& error) {
      fail("calibration data '{}': {}", path.string(), error.what());
    }
  }

  size_t count() const { return count_; }

  void for_each(const std::function<void(const Sample&)>& visit) {
    Sample sample;
    for (Column& column : columns_) sample.push_back(column.next());
    visit(sample);
    for (size_t index = 1; index < count_; ++index) {
      for (size_t i = 0; i < columns_.size(); ++i) {
        if (columns_[i].count() > 1) sample[i] = columns_[i].next();
      }
      visit(sample);
    }
  }

 private:
  ZipArchive archive_;
  std::vector<Column> columns_;
  size_t count_ = 1;
};

class NpzSamples final : public Samples {
 public:
  NpzSamples(std::vector<fs::path> files, const Graph& graph, bool whole, const ImageInput* image)
      : files_(std::move(files)), whole_(whole) {
    for (const Port& port : graph.inputs) inputs_.push_back({port.name, port.value.type()});
    if (image != nullptr && image->is_camera()) inputs_[image->index()].camera = image;
    for (const fs::path& file : files_) size_ += Table(file, inputs_, whole_).count();
  }

  size_t size() const override { return size_; }
  void for_each(const std::function<void(const Sample&)>& visit) const override {
    for (const fs::path& file : files_) Table(file, inputs_, whole_).for_each(visit);
  }

 private:
  std::vector<fs::path> files_;
  bool whole_;
  std::vector<Input> inputs_;
  size_t size_ = 0;
};

bool is_npz(const fs::path& file) {
  return std::ranges::equal(file.extension().string(), std::string_view(".npz"),
                            [](unsigned char a, char b) { return std::tolower(a) == b; });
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

 private:
  ImageInput input_;
  std::vector<fs::path> files_;
};

/// Everything under a folder but its subfolders and what is hidden, sorted.
std::vector<fs::path> list_files(const fs::path& folder) {
  std::vector<fs::path> files;
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (!fs::is_directory(entry->symlink_status())) {
      files.push_back(entry->path());
    }
  }
  std::ranges::sort(files);
  return files;
}

/// A data set may have a file of labels beside each sample, so only the first few are named.
void warn_of_strays(const std::vector<fs::path>& files, const std::vector<fs::path>& used,
                    std::string_view kind) {
  constexpr size_t kMostNamed = 20;
  size_t count = 0;
  for (const fs::path& file : files) {
    if (std::ranges::binary_search(used, file)) continue;
    if (++count > kMostNamed) continue;
    const char* stand_in = describe_stand_in(io::peek(file, kStandInBytes));
    warn("skipped '{}': it is {}", file.string(),
         stand_in ? stand_in : fmt::format("no readable {}", kind));
  }
  if (count > kMostNamed) warn("skipped {} more such files", count - kMostNamed);
}

/// The samples are the images or the .npz files, whichever there are more of.
std::unique_ptr<Samples> open_folder(const fs::path& folder, const Graph& graph,
                                     const ImageInput* image) {
  const std::vector<fs::path> files = list_files(folder);
  std::vector<fs::path> arrays;
  std::vector<fs::path> images;
  for (const fs::path& file : files) {
    if (std::error_code unreadable; !fs::is_regular_file(file, unreadable)) continue;
    if (is_npz(file)) {
      arrays.push_back(file);
    } else if (io::is_photo(file)) {
      images.push_back(file);
    }
  }
  if (!arrays.empty() && arrays.size() >= images.size()) {
    warn_of_strays(files, arrays, ".npz file");
    return std::make_unique<NpzSamples>(std::move(arrays), graph, true, image);
  }
  warn_of_strays(files, images, "JPEG or PNG file");
  if (!images.empty()) {
    if (graph.inputs.size() != 1) {
      fail("images can feed one input, but the model has {}; --fix the others, or use an .npz",
           graph.inputs.size());
    }
    auto samples = std::make_unique<ImageSamples>(images, image ? *image : ImageInput(graph, {}));
    if (samples->size() > 0) return samples;
  }
  fail("'{}' holds no readable JPEG, PNG or .npz file; put one there for each sample",
       folder.string());
}

}  // namespace

std::unique_ptr<Samples> open_samples(const fs::path& path, const Graph& graph,
                                      const ImageInput* image) {
  if (path.extension() == ".npy") {
    fail("--calibration takes an .npz or a folder, not '{}'; use numpy.savez(file, INPUT=samples)",
         path.string());
  }
  std::unique_ptr<Samples> samples =
      fs::is_directory(path) ? open_folder(path, graph, image)
                             : std::make_unique<NpzSamples>(std::vector{path}, graph, false, image);
  check_samples(*samples, graph);
  return samples;
}

}  // namespace rt::converter
