// Loads an .rtm and does with it all that an app would. A reserved word of the header, which the
// runtime ignores, seeds the choice of kernels, threads, shapes and inputs.
#include <sanitizer/asan_interface.h>

#include <bit>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <random>

#include "kernels/context.h"
#include "kernels/kernel_set.h"
#include "rt/session.h"
#include "runtime/core/file.h"
#include "tests/fuzz/mutate_model.h"

namespace rt::test {
namespace {

/// A run within these is short, so a timeout shows work that the runtime did not count. The hash
/// would stop nearly every file, and anyone can forge it.
constexpr ModelOptions kLimits = {
    .check_hash = false, .max_memory_bytes = 4 << 20, .max_work = 3'000'000};

/// Splits the work as threads would, and stays repeatable.
class TurnTakingPool final : public ThreadPool {
 public:
  explicit TurnTakingPool(size_t threads) : threads_(threads) {}
  size_t threads() const override { return threads_; }
  void parallel_for(size_t count, Task task, const void* argument) override {
    for (size_t i = 0; i < count; ++i) task(argument, i, i % threads_);
  }

 private:
  size_t threads_;
};

/// To the sanitizer, the arena and the weights are each one block. This closes all of them to an
/// operator but its own operands.
class Fence final : public Observer {
 public:
  Fence(const Model& model, std::span<std::byte> memory, bool tight)
      : file_(model.bytes()), tight_(tight) {
    // The arena is the last part of a session, and each part is aligned.
    constexpr size_t kAlignment = kernels::kScratchAlignment;
    const auto bytes = static_cast<size_t>(arena_bytes_of(file_.graph(), tight));
    const size_t slack = reinterpret_cast<uintptr_t>(memory.data() + memory.size()) % kAlignment;
    arena_ = memory.last((bytes + kAlignment - 1) / kAlignment * kAlignment + slack);
    const auto& header = *reinterpret_cast<const schema::Header*>(model.bytes().data());
    weights_ = model.bytes().subspan(static_cast<size_t>(header.weights_offset));
  }

  void before(size_t index) override {
    ASAN_POISON_MEMORY_REGION(arena_.data(), arena_.size());
    ASAN_POISON_MEMORY_REGION(weights_.data(), weights_.size());
    for (const int32_t operand : *file_.node(index).inputs()) open(operand);
    for (const int32_t operand : *file_.node(index).outputs()) open(operand);
  }
  void after(const OperatorEvent& /*event*/) override { open_all(); }
  void open_all() const {
    ASAN_UNPOISON_MEMORY_REGION(arena_.data(), arena_.size());
    ASAN_UNPOISON_MEMORY_REGION(weights_.data(), weights_.size());
  }

 private:
  void open(int32_t operand) const {
    if (operand < 0) return;
    if (file_.is_constant(operand)) {
      const schema::Constant& constant = file_.constant(operand);
      ASAN_UNPOISON_MEMORY_REGION(
          file_.data(constant),
          stored_bytes(file_.dtype(operand), file_.largest_shape(operand), constant.layout()));
    } else {
      const schema::Tensor& tensor = file_.tensor(operand);
      ASAN_UNPOISON_MEMORY_REGION(arena_.data() + offset_of(tensor, tight_), tensor.capacity());
    }
  }

  File file_;
  bool tight_;
  std::span<std::byte> arena_;
  std::span<const std::byte> weights_;
};

/// Reads the bytes, for the sanitizer to see.
void touch(const void* data, size_t bytes) {
  if (bytes == 0) return;
  const volatile void* found = std::memchr(data, 0xa5, bytes);
  static_cast<void>(found);
}

void describe(const Model& model) {
  const auto read = [](std::string_view text) { touch(text.data(), text.size()); };
  for (size_t i = 0; i < model.input_count(); ++i) (void)model.find_input(model.input(i).name);
  for (size_t i = 0; i < model.output_count(); ++i) (void)model.find_output(model.output(i).name);
  for (size_t i = 0; i < model.operator_count(); ++i) read(model.operator_info(i).name);
  for (size_t i = 0; i < model.metadata_count(); ++i) read(*model.metadata(model.metadata_key(i)));
  read(model.label(model.label_count() / 2));
  (void)model.check_hash();
}

/// With small numbers, which pass for indices, or with any bits at all.
void fill(std::span<std::byte> bytes, DType dtype, std::minstd_rand& random) {
  const size_t size = size_of(dtype);
  const auto kind = random() % 4;
  for (size_t i = 0; i < bytes.size(); i += size) {
    uint64_t bits = kind == 0 ? random() * 0x9e3779b97f4a7c15 : random() % (kind * kind);
    if (kind != 0 && dtype == DType::Float32) bits = std::bit_cast<uint32_t>(bits - 1.5F);
    std::memcpy(&bytes[i], &bits, size);
  }
}

void choose_inputs(const Model& model, Session& session, std::minstd_rand& random) {
  const uint64_t choice = random() % 2 == 0 ? 0 : random();
  // Axes that share a dimension have the same range, and so get the same size.
  const auto between = [&](int64_t least, int64_t most) {
    return most - static_cast<int64_t>(choice % static_cast<uint64_t>(most - least + 1));
  };
  for (const schema::Dimension* dimension : *File(model.bytes()).graph().dimensions()) {
    (void)session.set_dimension(text_of(dimension->name()),
                                between(dimension->min(), dimension->max()));
  }
  for (size_t i = 0; i < model.input_count(); ++i) {
    const PortInfo port = model.input(i);
    Shape shape;
    for (size_t axis = 0; axis < port.max_shape.rank(); ++axis) {
      shape.push_back(between(port.min_shape[axis], port.max_shape[axis]));
    }
    const Result<std::span<std::byte>> bytes = session.resize_input(i, shape);
    if (!bytes.ok()) std::abort();
    fill(*bytes, port.dtype, random);
  }
}

void use(const Model& model) {
  describe(model);
  const auto& header = *reinterpret_cast<const schema::Header*>(model.bytes().data());
  std::minstd_rand random(static_cast<uint32_t>(header.reserved));
  const kernels::KernelSet& set = kernels::kernel_sets()[random() % kernels::kernel_sets().size()];
  TurnTakingPool pool(1 + random() % 3);
  SessionOptions options = {.thread_pool = &pool,
                            .isa = set.supported() ? set.name : "",
                            .keep_inputs = random() % 4 != 0};
  const Result<size_t> bytes = Session::memory_bytes(model, options);
  if (!bytes.ok()) return;

  const std::unique_ptr<std::byte[]> memory(new std::byte[*bytes]);
  options.memory = {memory.get(), *bytes};
  Result<Session> session = Session::create(model, options);
  if (!session.ok()) std::abort();
  Fence fence(model, options.memory, !options.keep_inputs);
  for (int run = 0; run < 3; ++run) {
    choose_inputs(model, *session, random);
    (void)session->run(&fence);
    fence.open_all();
    for (size_t i = 0; i < model.output_count(); ++i) {
      touch(session->output(i).data, session->output(i).bytes());
    }
    if (random() % 4 == 0) (void)session->rewind(session->position() / 2);
  }
}

}  // namespace
}  // namespace rt::test

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity,
                                          unsigned seed) {
  const rt::test::Bytes file = rt::test::mutate_model(std::as_bytes(std::span(data, size)), seed);
  if (file.empty() || file.size() > capacity) return LLVMFuzzerMutate(data, size, capacity);
  std::memcpy(data, file.data(), file.size());
  return file.size();
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto* first = reinterpret_cast<const std::byte*>(data);
  const rt::test::Bytes file(first, first + size);
  const rt::Result<rt::Model> model = rt::Model::view(file, rt::test::kLimits);
  if (model.ok()) rt::test::use(*model);
  return 0;
}
// NOLINTEND(readability-identifier-naming)
