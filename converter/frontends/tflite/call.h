// Lowers subgraphs, and gives each operator its view of one.
//
// In this format any integer tensor may carry scales. Operators do not see them: an input arrives
// as the real numbers that it stands for, and a result is quantized as its tensor says. The passes
// then bring the whole back to bytes. A complex tensor is float, with a last axis of two parts.
#pragma once

#include <unordered_map>

#include "converter/error.h"
#include "converter/frontends/reads.h"
#include "converter/frontends/tflite/model.h"
#include "converter/frontends/tflite/variables.h"
#include "converter/ir/build.h"

namespace rt::converter::tflite {

using Values = std::vector<Value>;

/// What all subgraphs share.
struct Context {
  const Model& model;
  Graph& graph;
  Variables variables;
  /// A tensor is decoded once, however often its subgraph is lowered.
  std::unordered_map<const Tensor*, Value> constants;
};

/// Arguments and results are as their tensors store them.
Values lower_subgraph(Context& context, int index, const Values& arguments);

/// The tensors of one subgraph while it is lowered.
struct Scope {
  Context& context;
  const Subgraph& subgraph;
  /// As they are stored, for each tensor that has a value so far.
  Values values;
  /// The variable that each resource tensor names.
  std::map<int, std::string> handles;

  /// Weights that are quantized in blocks arrive as real numbers even here.
  Value stored(int tensor);
};

class Call {
 public:
  Call(Scope& scope, const SourceNode& node) : scope_(scope), node_(node) {}

  Context& context() const { return scope_.context; }
  Graph& graph() const { return context().graph; }
  const Subgraph& subgraph() const { return scope_.subgraph; }
  const SourceNode& node() const { return node_; }

  /// The operator's table of options, or its defaults. All of its fields then count as read.
  template <class Options>
  Options options() const {
    using Table = typename Options::TableType;
    const file::BuiltinOptionsUnion& given = node_.builtin_options;
    if (given.type != file::BuiltinOptionsTraits<Table>::enum_value || given.value == nullptr) {
      return {};
    }
    note_fields(*Table::MiniReflectTypeTable());
    return *static_cast<const Options*>(given.value);
  }
  /// For an option that the lowering takes from node().
  void note_read(std::string_view name) const { reads_.note(name); }
  /// Refuses an option that the lowering has not read.
  void refuse_unread(Inert inert) const;

  bool has(size_t index) const { return index < node_.inputs.size() && node_.inputs[index] >= 0; }
  const Tensor& tensor(size_t index) const { return *scope_.subgraph.tensors[tensor_index(index)]; }
  const Tensor& output() const { return *scope_.subgraph.tensors[output_index()]; }

  /// As real numbers, if it is quantized.
  Value input(size_t index) const;
  Value optional_input(size_t index) const { return has(index) ? input(index) : Value(); }
  Values inputs() const;
  Value stored(size_t index) const { return scope_.stored(tensor_index(index)); }
  Values stored_inputs() const;

  /// The elements of an input, as in known_sizes().
  std::vector<Size> sizes(size_t index) const;
  /// The same, and there must be `count`.
  std::vector<Size> sizes(size_t index, size_t count) const;
  /// These must not depend on a free dimension either.
  std::vector<int64_t> numbers(size_t index) const;
  int64_t number(size_t index) const;

  /// The name of the variable that an input is, or is a handle to.
  std::string variable(size_t index) const;
  void give_handle(std::string name) const { scope_.handles[output_index()] = std::move(name); }

 private:
  void note_fields(const flatbuffers::TypeTable& table) const;
  int tensor_index(size_t index) const;
  int output_index() const;

  Scope& scope_;
  const SourceNode& node_;
  mutable Reads reads_;
};

/// The real numbers that these stored ones stand for, and the reverse.
Value real_numbers(const Tensor& tensor, Value stored);
Value to_stored(const Tensor& tensor, Value y);
/// The type that the file declares, as a graph computes it.
Type declared_type(const Tensor& tensor);

}  // namespace rt::converter::tflite
