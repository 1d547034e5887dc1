// Prints what a program has to know about a model at compile time. It is built for the target and
// runs there, or in its emulator, so that the sizes are those of the target's kernels and pointers.
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "kernels/kernel_set.h"
#include "rt/session.h"
#include "runtime/core/hash.h"
#include "runtime/core/ops/conv.h"
#include "runtime/core/ops/product.h"
#include "runtime/core/ops/rows.h"
#include "runtime/core/ops/table.h"
#include "runtime/core/session_plan.h"
#include "runtime/core/step.h"

extern "C" const std::byte RT_MODEL_START[], RT_MODEL_END[];

namespace rt {
namespace {

using schema::Op;

template <class... Parts>
void print(int descriptor, const Parts&... parts) {
  Message line;
  (line.append(parts), ...);
  const std::string_view text = line.view();
  if (write(descriptor, text.data(), text.size()) != std::ssize(text)) _exit(EXIT_FAILURE);
}

void need(std::string_view name) { print(STDOUT_FILENO, "    \"", name, "\",\n"); }

bool needs_product_drivers(const Step& step) {
  ops::Prepared prepared;
  step.prepare(prepared);
  return ops::product::needs_drivers(*step.context().kernels, prepared);
}

void print_needs(const File& file) {
  for (const schema::Port* input : *file.graph().inputs()) {
    if (input->calibrated_range() != nullptr) need("range_check");
  }
  const RunFrame frame = {.file = file, .context = {.kernels = &kernels::best_kernel_set()}};
  bool seen[static_cast<size_t>(Op::MAX) + 1] = {};
  for (size_t i = 0; i < file.node_count(); ++i) {
    const Step step(frame, i);
    const Op op = file.node(i).op();
    if (ops::row_of(op).format > 1) need("format_2");
    if (step.attributes().unary() != schema::UnaryFunction::Identity) need("unary");
    if (ops::row_of(op).trait == ops::kProduct && needs_product_drivers(step)) {
      need("product_drivers");
    }
    if (op == Op::Conv && step.has(ops::conv::kSlopes)) need("binary");
    if (op == Op::Cast && ops::keeps_bits(step.input(0).dtype, step.output(0).dtype)) {
      need("BitCast");
    } else if (op == Op::Binary && ops::is_byte_arithmetic(step.attributes())) {
      need("ByteBinary");
      need("binary_bytes");
    } else if (!std::exchange(seen[static_cast<size_t>(op)], true)) {
      need(schema::EnumNameOp(op));
      ops::for_each_kernel(op, need);
    }
  }
}

/// The program may meet another CPU than this one, so this covers every kernel set.
Result<size_t> most_memory(const Model& model, size_t threads, bool keep_inputs) {
  const std::span<const std::byte> file = model.bytes();
  const Result<size_t> here =
      Session::memory_bytes(model, {.threads = threads, .keep_inputs = keep_inputs});
  if (!here.ok()) return here.status();
  uint64_t scratch = 0;
  for (const kernels::KernelSet& set : kernels::kernel_sets()) {
    scratch = std::max(scratch, scratch_per_thread(file, set, threads));
  }
  scratch -= scratch_per_thread(file, kernels::best_kernel_set(), threads);
  return static_cast<size_t>(*here + threads * scratch);
}

Status describe(std::span<const std::byte> bytes) {
  const Result<Model> model = Model::view(bytes);
  if (!model.ok()) return model.status();
  for (const bool keep_inputs : {true, false}) {
    const Result<size_t> memory = most_memory(*model, RT_THREADS, keep_inputs);
    if (!memory.ok()) return memory.status();
    print(STDOUT_FILENO, "inline constexpr size_t ",
          keep_inputs ? "kMemoryBytes = " : "kTightMemoryBytes = ", static_cast<int64_t>(*memory),
          ";\n");
  }
  print(STDOUT_FILENO, "inline constexpr std::string_view kNeeds[] = {\n");
  need("Reshape");  // A model may have no node, but an array cannot be empty.
  if (bytes.size() > kChecksumBlockBytes) need("checksum");
  if (reinterpret_cast<const schema::Header*>(bytes.data())->format_version > 1) need("format_2");
  for (size_t i = 0; i < graph_count(bytes); ++i) print_needs(File(bytes, i));
  print(STDOUT_FILENO, "};\n");
  return {};
}

}  // namespace
}  // namespace rt

int main() {
  const rt::Status status = rt::describe({RT_MODEL_START, RT_MODEL_END});
  if (status.ok()) return EXIT_SUCCESS;
  rt::print(STDERR_FILENO, status.message());
  return EXIT_FAILURE;
}
