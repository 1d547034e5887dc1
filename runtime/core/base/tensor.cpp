#include "rt/tensor.h"

#include "schema/graph_generated.h"

namespace rt {
namespace {

struct DTypeInfo {
  const char* name;
  size_t bytes;
};

constexpr std::array<DTypeInfo, 13> kDTypes = {{{"float32", 4},
                                                {"uint8", 1},
                                                {"int8", 1},
                                                {"int32", 4},
                                                {"int64", 8},
                                                {"bool", 1},
                                                {"int16", 2},
                                                {"uint16", 2},
                                                {"uint32", 4},
                                                {"uint64", 8},
                                                {"float16", 2},
                                                {"bfloat16", 2},
                                                {"float64", 8}}};
static_assert(kDTypes.size() == static_cast<size_t>(schema::DType::MAX) + 1);

DTypeInfo info(DType dtype) {
  const auto index = static_cast<size_t>(dtype);
  return index < kDTypes.size() ? kDTypes[index] : DTypeInfo{"unknown", 0};
}

}  // namespace

size_t size_of(DType dtype) { return info(dtype).bytes; }

const char* name_of(DType dtype) { return info(dtype).name; }

}  // namespace rt
