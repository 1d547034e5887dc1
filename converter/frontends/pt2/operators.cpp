#include "converter/frontends/pt2/operators.h"

#include "converter/frontends/pt2/complex.h"
#include "converter/frontends/pt2/import.h"

namespace rt::converter::pt2 {
namespace {

const OperatorTable<Operator>& table() {
  static const OperatorTable<Operator> all({
      {"Activations", activation_operators()},
      {"Arithmetic and logic", arithmetic_operators()},
      {"Branches and loops", control_operators()},
      {"Complex numbers", complex_operators()},
      {"Convolutions, pools and resizing", window_operators()},
      {"Detection", detection_operators()},
      {"Indexing", indexing_operators()},
      {"Joining, padding and reordering", rearranging_operators()},
      {"New tensors and types", creation_operators()},
      {"Products, norms, attention and recurrent layers", layer_operators()},
      {"Quantized tensors", quantized_operators()},
      {"Random numbers", random_operators()},
      {"Reductions and sorting", reduction_operators()},
      {"Shapes and views", shape_operators()},
      {"Signals", signal_operators()},
      {"Symbolic numbers and assertions", number_operators()},
  });
  return all;
}

const Operator* named(std::string_view name) {
  constexpr std::string_view kAten = "aten.";
  if (name.find('.') == std::string_view::npos) return nullptr;
  return table().find(name.starts_with(kAten) ? name.substr(kAten.size()) : name);
}

}  // namespace

Match find_operator(const SourceNode& node) {
  if (const Operator* op = named(node.op)) {
    for (const auto& [name, argument] : node.arguments) {
      if (name == "out") return {op, &argument};
    }
    return {op};
  }
  if (!node.op.ends_with('_') || node.arguments.empty()) return {};
  // The in-place forms are spelled as add_ and __iand__.
  constexpr std::string_view kAugmented = "aten.__i";
  const Operator* op = node.op.starts_with(kAugmented)
                           ? named("aten.__" + node.op.substr(kAugmented.size()))
                           : named(node.op.substr(0, node.op.size() - 1));
  // Those of views, such as squeeze_, change no element.
  if (op == nullptr || op->sharing != Sharing::Never) return {op};
  return {op, &node.arguments.front().second};
}

std::string list_operators() {
  return R"(
## PyTorch

Files of `torch.export.save` are read from PyTorch 2.9 on, as exported or after
`run_decompositions()`. A name stands for its overloads and its in-place form, and is in `aten`
unless it says otherwise. Schema version 8 is read, with an `aten` opset up to 10.

- The range of a `torch.export.Dim` bounds its axis. `--dim INPUT:AXIS=MIN:MAX` overrides it.
- A buffer that the model changes becomes a state, which starts at the buffer's saved value.
- A size [may depend on data](converting.md#sizes-that-depend-on-data), and `torch._check` can bound it.
- An input that the model changes is not written back. `--state NAME=NAME` keeps it between runs.
- Tensors inside a model may be complex, but not its inputs or outputs. They may go through
  transforms, arithmetic, matrix products, sums, and what moves or picks elements.
- A Fourier transform needs a fixed length, and takes O(n log n) time. It is never quantized.
- `fake_quantize` operators give the model its own scales and integers.
- `no_grad` and `autocast` blocks are inlined, and every float type is computed in float32.
- Training mode is refused.

)" + table().markdown(as_code);
}

}  // namespace rt::converter::pt2
