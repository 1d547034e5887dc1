#include "converter/writer/weights.h"

#include <algorithm>

#include "converter/writer/arena.h"
#include "kernels/packing.h"
#include "runtime/core/file.h"

namespace rt::converter {
namespace {

void pack_constant(const Constant& constant, schema::Layout layout, std::byte* out) {
  const auto bytes = constant.as<std::byte>();
  if (layout == schema::Layout::Dense) {
    std::ranges::copy(bytes, out);
    return;
  }
  const Shape& shape = constant.shape();
  const int64_t n = shape[shape.rank() - 2];
  const int64_t k = shape.back();
  const size_t width = size_of(constant.dtype());
  for (size_t start = 0; start < bytes.size(); start += n * k * width) {
    if (layout == schema::Layout::NK16n4k) {
      kernels::pack_nk16n4k(&constant.as<int8_t>()[start], n, k, reinterpret_cast<int8_t*>(out));
    } else if (layout == schema::Layout::NK16n4k4b) {
      kernels::pack_nk16n4k4b(&constant.as<int8_t>()[start], n, k, reinterpret_cast<uint8_t*>(out));
    } else {
      kernels::pack_nk16n(&bytes[start], n, k, width, out);
    }
    out += stored_bytes(constant.dtype(), {n, k}, layout);
  }
}

}  // namespace

size_t WeightSection::index_of(const Constant& constant, schema::Layout layout) {
  const auto [found, added] = indices_.try_emplace({&constant, layout}, entries_.size());
  if (!added) return found->second;

  const Shape& shape = constant.shape();
  if (merges_) {
    const auto bytes = constant.as<char>();
    const size_t hash = std::hash<std::string_view>()({bytes.data(), bytes.size()});
    for (auto [entry, end] = by_content_.equal_range(hash); entry != end; ++entry) {
      const Constant& other = source(entry->second);
      if (entries_[entry->second].layout == layout && other.dtype() == constant.dtype() &&
          other.shape() == shape && std::ranges::equal(other.as<char>(), bytes)) {
        return found->second = entry->second;
      }
    }
    by_content_.emplace(hash, entries_.size());
  }
  const uint64_t stored = stored_bytes(constant.dtype(), shape, layout);
  schema::ConstantT entry = {.dtype = static_cast<schema::DType>(constant.dtype()),
                             .shape = {shape.begin(), shape.end()},
                             .offset = round_up(bytes_, alignment_for(stored)),
                             .layout = layout};
  if (layout == schema::Layout::NK16n4k) {
    entry.headroom = static_cast<uint8_t>(kernels::headroom_of(
        constant.as<int8_t>().data(), shape.elements(0, shape.rank() - 1), shape.back()));
  }
  constant.forget();
  bytes_ = round_up(entry.offset + stored, schema::kTensorAlignment);
  entries_.push_back(std::move(entry));
  sources_.push_back(&constant);
  return found->second;
}

uint64_t WeightSection::bytes(size_t index) const {
  const uint64_t end = index + 1 < entries_.size() ? entries_[index + 1].offset : bytes_;
  return end - entries_[index].offset;
}

void WeightSection::pack(size_t index, std::span<std::byte> out) const {
  std::ranges::fill(out, std::byte{0});
  pack_constant(*sources_[index], entries_[index].layout, out.data());
  sources_[index]->forget();
}

void WeightSection::write(const Sink& sink) const {
  for (size_t i = 0; i < entries_.size(); ++i) {
    std::vector<std::byte> packed(bytes(i));
    pack(i, packed);
    sink(packed);
  }
}

}  // namespace rt::converter
