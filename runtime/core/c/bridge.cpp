#include "runtime/core/c/bridge.h"

#include <algorithm>
#include <cstring>
#include "rt/version.h"

namespace rt::c {
namespace {

static_assert(RT_OVER_LIMIT == static_cast<int>(Code::OverLimit));
static_assert(RT_FLOAT64 == static_cast<int>(DType::Float64));
static_assert(RT_MAX_RANK == kMaxRank);
static_assert(RT_STACK_BYTES == Session::kStackBytes);
static_assert(sizeof(rt_error::message) >= sizeof(Status));

/// C lets an enum hold any number, which C++ may not even read as that enum.
std::optional<DType> dtype_of(const rt_dtype& dtype) {
  std::make_unsigned_t<std::underlying_type_t<rt_dtype>> number = 0;
  std::memcpy(&number, &dtype, sizeof(number));
  return number <= RT_FLOAT64 ? std::optional(static_cast<DType>(number)) : std::nullopt;
}

}  // namespace

rt_code report(const Status& status, rt_error* error) {
  const auto code = static_cast<rt_code>(status.code());
  if (error != nullptr) {
    error->code = code;
    std::memcpy(error->message, status.message(), std::strlen(status.message()) + 1);
  }
  return code;
}

rt_shape to_c(const Shape& shape) {
  rt_shape result = {.rank = shape.rank()};
  std::ranges::copy(shape, result.sizes);
  return result;
}

rt_tensor to_c(const TensorView& tensor) {
  return {static_cast<rt_dtype>(tensor.dtype), to_c(tensor.shape), tensor.data};
}

Result<Shape> from_c(const rt_shape& shape) {
  RT_REQUIRE(shape.rank <= kMaxRank, "a shape has rank {}, but the most is {}", shape.rank,
             kMaxRank);
  return Shape(shape.sizes, shape.sizes + shape.rank);
}

Result<TensorView> from_c(const rt_tensor& tensor) {
  const std::optional<DType> dtype = dtype_of(tensor.dtype);
  RT_REQUIRE(dtype, "a tensor's type is no rt_dtype");
  const Result<Shape> shape = from_c(tensor.shape);
  if (!shape.ok()) return shape.status();
  return TensorView{*dtype, *shape, tensor.data};
}

Result<SessionOptions> from_c(const rt_session_options& options, PoolOfCaller& pool) {
  RT_REQUIRE(options.thread_pool == nullptr || options.thread_pool->parallel_for != nullptr,
             "the thread pool has no parallel_for");
  return SessionOptions{.threads = options.threads == 0 ? 1 : options.threads,
                        .thread_pool = options.thread_pool != nullptr ? &pool : nullptr,
                        .isa = options.isa != nullptr ? options.isa : "",
                        .memory = {static_cast<std::byte*>(options.memory),
                                   options.memory ? options.memory_bytes : 0},
                        .check_ranges = options.skip_range_check == 0,
                        .check_finite = options.skip_finite_check == 0,
                        .keep_inputs = options.discard_inputs == 0,
                        .seed = options.seed};
}

}  // namespace rt::c

const char* rt_version() { return rt::version(); }

size_t rt_dtype_size(rt_dtype dtype) {
  const std::optional<rt::DType> known = rt::c::dtype_of(dtype);
  return known ? rt::size_of(*known) : 0;
}

const char* rt_dtype_name(rt_dtype dtype) {
  const std::optional<rt::DType> known = rt::c::dtype_of(dtype);
  return known ? rt::name_of(*known) : "unknown";
}

size_t rt_shape_elements(const rt_shape* shape) {
  if (shape == nullptr || shape->rank > RT_MAX_RANK) return 0;
  size_t elements = 1;
  for (size_t axis = 0; axis < shape->rank; ++axis) {
    elements *= static_cast<size_t>(shape->sizes[axis]);
  }
  return elements;
}
