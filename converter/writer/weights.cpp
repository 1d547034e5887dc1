#include "converter/writer/weights.h"

#include <algorithm>

#include "converter/writer/arena.h"
#include "kernels/packing.h"
#include "runtime/core/file.h"

namespace rt::converter {
namespace {

void pack(const Constant& constant, schema::Layout layout, std::byte* out) {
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

void WeightSection::write(const Sink& sink) const {
  for (size_t i = 0; i < entries_.size(); ++i) {
    const uint64_t end = i + 1 < entries_.size() ? entries_[i + 1].offset : bytes_;
    std::vector<std::byte> packed(end - entries_[i].offset);
    pack(*sources_[i], entries_[i].layout, packed.data());
    sources_[i]->forget();
    sink(packed);
  }
}

}  // namespace rt::converter
