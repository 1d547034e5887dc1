#include "converter/samples/npz_samples.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <optional>

#include "converter/error.h"
#include "converter/frontends/zip_archive.h"
#include "converter/images/image_input.h"
#include "converter/ir/can_hold.h"
#include "converter/ir/evaluate.h"
#include "runtime/files/npy.h"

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

/// About how much of an array in Fortran order is held at a time.
constexpr size_t kBlockBytes = size_t{4} << 20;

/// In Fortran order the first axis varies fastest, so each sample is spread over the whole array.
/// This sorts such an array into a temporary file, as blocks of `rows` indices of that axis. Each
/// block is an array in Fortran order again, and the last may be shorter.
class SortedBlocks {
 public:
  SortedBlocks(ZipArchive::Entry& entry, const io::NpyHeader& header, int64_t rows)
      : file_(std::tmpfile()), header_(header), rows_(rows) {
    require(file_ != nullptr);
    const int64_t all_rows = header.shape[0], columns = header.shape.elements(1);
    const auto element = static_cast<int64_t>(size_of(header.dtype));
    const int64_t step = std::max<int64_t>(kBlockBytes / (all_rows * element), 1);
    std::vector<std::byte> stretch, part;
    for (int64_t first = 0; first < columns; first += step) {
      const int64_t count = std::min(step, columns - first);
      stretch.resize(count * all_rows * element);
      entry.read(stretch);
      for (int64_t row = 0; row < all_rows; row += rows) {
        const int64_t run = std::min(rows, all_rows - row) * element;
        part.resize(count * run);
        for (int64_t i = 0; i < count; ++i) {
          std::memcpy(&part[i * run], &stretch[(i * all_rows + row) * element], run);
        }
        require(fseeko(file_.get(), row * columns * element + first * run, SEEK_SET) == 0 &&
                std::fwrite(part.data(), part.size(), 1, file_.get()) == 1);
      }
    }
    require(fseeko(file_.get(), 0, SEEK_SET) == 0);
  }

  io::Array next() {
    io::NpyHeader block = header_;
    block.shape[0] = std::min(rows_, header_.shape[0]);
    header_.shape[0] -= block.shape[0];
    std::vector<std::byte> raw(block.shape.elements() * size_of(block.dtype));
    require(std::fread(raw.data(), raw.size(), 1, file_.get()) == 1);
    return io::decode_npy_data(block, raw);
  }

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  static void require(bool holds) {
    if (holds) return;
    fail(
        "cannot keep calibration data in a temporary file: {}; free some space in /tmp, or save "
        "the arrays in C order, with numpy.ascontiguousarray",
        std::strerror(errno));
  }

  std::unique_ptr<std::FILE, Close> file_;
  /// Of the blocks that are still to be read.
  io::NpyHeader header_;
  int64_t rows_;
};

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
  void refill(size_t sample_bytes) {
    position_ = 0;
    if (header_.fortran_order && header_.data_bytes > std::max(kBlockBytes, sample_bytes)) {
      const size_t samples = std::max<size_t>(kBlockBytes / sample_bytes, 1);
      const size_t row_bytes = header_.data_bytes / header_.shape[0];
      if (!blocks_) blocks_.emplace(entry_, header_, samples * sample_bytes / row_bytes);
      buffer_ = blocks_->next();
      return;
    }
    io::NpyHeader part = header_;
    if (!part.fortran_order) {
      part.shape = shape_;
      part.data_bytes = sample_bytes;
    }
    std::vector<std::byte> raw(part.data_bytes);
    entry_.read(raw);
    buffer_ = io::decode_npy_data(part, raw);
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
  std::optional<SortedBlocks> blocks_;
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

}  // namespace

std::unique_ptr<Samples> open_npz_samples(std::vector<fs::path> files, const Graph& graph,
                                          bool whole, const ImageInput* image) {
  return std::make_unique<NpzSamples>(std::move(files), graph, whole, image);
}

}  // namespace rt::converter
