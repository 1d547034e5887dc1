#include "converter/frontends/pt2/import.h"

#include <algorithm>
#include <deque>

#include "converter/frontends/node_error.h"
#include "converter/frontends/pt2/complex.h"
#include "converter/frontends/pt2/operators.h"
#include "converter/frontends/pt2/views.h"
#include "converter/frontends/unsupported.h"
#include "converter/limits.h"

namespace rt::converter::pt2 {
namespace {

void refuse_unsupported(const Program& program) {
  UnsupportedUses uses;
  for (const SourceNode& node : program.nodes) {
    if (find_operator(node).op == nullptr) uses[node.op].push_back(node.name);
  }
  if (!uses.empty()) throw Error(describe_unsupported(uses));
}

/// The name of the tensor whose memory the node's results share, or nothing.
std::string_view viewed_by(const Program& program, const SourceNode& node, const Operator& op) {
  if (op.sharing == Sharing::Never || node.arguments.empty() || node.results.empty()) return {};
  const std::string& base = node.arguments.front().second.text;
  if (op.sharing == Sharing::Always) return base;
  for (const auto& [name, argument] : node.arguments) {
    if (name == "copy" && argument.integer != 0) return {};
  }
  const auto from = program.tensors.find(base);
  const auto to = program.tensors.find(node.results.front());
  const bool shares = from != program.tensors.end() && to != program.tensors.end() &&
                      from->second.dtype == to->second.dtype &&
                      from->second.complex == to->second.complex &&
                      runs_of(from->second) == runs_of(to->second);
  return shares ? base : std::string_view();
}

/// What the program writes into.
struct Changes {
  /// The tensors that own that memory.
  std::set<std::string> owners;
  /// The results that may share it.
  std::set<std::string> views;
};

Changes find_changes(const Program& program) {
  Changes changes;
  for (const auto& mutation : program.mutations) changes.owners.insert(mutation.first);
  std::map<std::string_view, std::string_view> owners;
  for (const SourceNode& node : program.nodes) {
    const auto [op, destination] = find_operator(node);
    std::string_view owner =
        destination != nullptr ? destination->text : viewed_by(program, node, *op);
    if (owner.empty()) continue;
    if (owners.contains(owner)) owner = owners[owner];
    if (destination != nullptr) changes.owners.emplace(owner);
    for (const std::string& result : node.results) owners[result] = owner;
  }
  for (const auto& [result, owner] : owners) {
    if (changes.owners.contains(std::string(owner))) changes.views.emplace(result);
  }
  return changes;
}

class Importer {
 public:
  Importer(const Archive& archive, const Program& program, Graph& graph)
      : weights_(archive), program_(program), changes_(find_changes(program)), graph_(graph) {}

  void run(const InputOptions& options) {
    Ports ports(graph_, options);
    const Values arguments = ports.declare_inputs(program_.inputs);
    for (size_t i = 0; i < arguments.size(); ++i) bind(program_.inputs[i].name, arguments[i]);
    std::map<std::string, Value> states;
    for (const std::string& name : changes_.owners) {
      if (program_.weights.contains(name)) states[name] = start_state(name);
    }

    lower_nodes(0, program_.nodes.size());

    for (const auto& [name, current] : states) {
      graph_.states.push_back({current, expand(final_value(name), current.shape())});
    }
    std::vector<DeclaredOutput> outputs = user_outputs();
    for (const auto& [input, output] : options.states) {
      if (input == output && changes_.owners.contains(input)) {
        outputs.push_back({input, final_value(input)});
      }
    }
    ports.declare_outputs(outputs);
  }

 private:
  void bind(const std::string& name, Value value) { names_[name] = &tensors_.emplace_back(value); }

  /// A weight is read when it is first needed: a quantized model keeps its unused floats.
  Tensor& tensor(const std::string& name) {
    if (!names_.contains(name)) {
      const auto weight = program_.weights.find(name);
      if (weight == program_.weights.end()) {
        fail("nothing computes the value '{}'; export the model again", name);
      }
      bind(name, graph_.constant(weights_.read(weight->second)));
    }
    return *names_.at(name);
  }

  /// With `base`, that value stands in for the first argument.
  Call call_of(const SourceNode& node, Value base = {}) {
    const auto lookup = [this, &node, base](const std::string& name) {
      return base && name == node.arguments.front().second.text ? base : tensor(name).read();
    };
    return {program_, node, graph_, lookup, std::bind_front(&Importer::lower_block, this)};
  }

  void lower_nodes(size_t first, size_t end) {
    while (first < end) {
      const SourceNode& node = program_.nodes[first];
      graph_.origin = node.module.empty() ? node.name : node.name + ";" + node.module;
      try {
        Budget::spend_nodes();
        lower(node);
      } catch (const NodeError&) {
        throw;
      } catch (const Error& error) {
        throw NodeError(fmt::format("node '{}' ({}): {}", node.name, node.op, error.what()));
      }
      first = node.blocks.empty() ? first + 1 : node.blocks.back().end;
    }
  }

  Values lower_block(const Block& block, const Values& arguments) {
    const Nesting nesting("branches and loops");
    Budget::spend_nodes(arguments.size() + block.results.size());
    if (arguments.size() != block.parameters.size()) {
      fail("its graph takes {} values, but gets {}; export the model again",
           block.parameters.size(), arguments.size());
    }
    for (size_t i = 0; i < arguments.size(); ++i) {
      const std::string& name = block.parameters[i].text;
      if (changes_.owners.contains(name)) {
        fail("it changes its operand '{}' in place; clone that first, and return the clone", name);
      }
      bind(name, arguments[i]);
    }
    const std::string origin = graph_.origin;
    lower_nodes(block.first, block.end);
    graph_.origin = origin;
    const SourceNode none;
    Values results;
    for (const Argument& result : block.results) results.push_back(call_of(none).value_of(result));
    return results;
  }

  /// States start as zeros, so a buffer that does not is used until a first run sets a flag.
  Value start_state(const std::string& name) {
    graph_.origin = name;
    const Value saved = tensor(name).read();
    const Value current = graph_.placeholder(saved.type());
    if (uniform_value(saved) == 0) {
      bind(name, current);
      return current;
    }
    if (!started_) {
      started_ = graph_.placeholder({DType::Bool, {}});
      graph_.states.push_back({started_, scalar(graph_, 1, DType::Bool)});
    }
    bind(name, select(started_, current, saved));
    return current;
  }

  Value final_value(const std::string& name) {
    const Value own = tensor(name).read();
    const auto mutation = program_.mutations.find(name);
    if (mutation == program_.mutations.end()) return own;
    return cast(tensor(mutation->second).read(), own.dtype());
  }

  std::vector<DeclaredOutput> user_outputs() {
    const SourceNode none;
    std::vector<DeclaredOutput> outputs;
    for (const auto& [name, argument] : program_.outputs) {
      const Value value = call_of(none).value_of(argument);
      const auto traced = program_.tensors.find(argument.text);
      outputs.push_back(
          {name, value, traced == program_.tensors.end() ? value.dtype() : traced->second.dtype});
    }
    return outputs;
  }

  /// Gives the result the type that the trace saw, and refuses another shape than it saw.
  Value as_traced(const std::string& name, Value value) const {
    const auto entry = program_.tensors.find(name);
    if (entry == program_.tensors.end()) return value;
    const auto fits = [](const DeclaredAxis& axis, Size size) {
      return !axis.size || may_equal(*axis.size, size);
    };
    if (!std::ranges::equal(as_real(entry->second).axes, value.shape(), fits)) {
      fail("it gives the shape {}, where PyTorch had [{}]; check --dim and --shape",
           to_string(value.shape()), fmt::join(entry->second.sizes, ", "));
    }
    return cast(value, computed_type(entry->second.dtype));
  }

  void lower(const SourceNode& node) {
    const Match match = find_operator(node);
    const Call call = call_of(node);
    const Values results = lower_call(*match.op, call);
    call.refuse_unread(match.op->inert);
    const std::string base(viewed_by(program_, node, *match.op));
    for (size_t i = 0; i < node.results.size(); ++i) {
      const std::string& name = node.results[i];
      if (i >= results.size() || !results[i]) {
        if (program_.used.contains(name)) fail("its result number {} is not supported", i + 1);
        continue;
      }
      const Value value = as_traced(name, results[i]);
      if (match.destination != nullptr) {
        Tensor& destination = tensor(match.destination->text);
        destination.write(value);
        names_[name] = &destination;
      } else if (!base.empty() && changes_.views.contains(name)) {
        const View view = [this, &node, op = match.op, i](Value x) {
          // It reads its other operands, which may be views too.
          const Nesting nesting("views that take their shapes from views");
          const Values parts = lower_call(*op, call_of(node, x));
          return i < parts.size() ? parts[i] : Value();
        };
        Tensor& viewed = tensor(base);
        names_[name] = &tensors_.emplace_back(value, viewed, view);
      } else {
        bind(name, value);
      }
    }
  }

  WeightReader weights_;
  const Program& program_;
  Changes changes_;
  Graph& graph_;
  std::deque<Tensor> tensors_;
  std::map<std::string, Tensor*> names_;
  Value started_;
};

}  // namespace

bool may_be_archive(std::string_view start) { return start.starts_with("PK\x03\x04"); }

void import(const std::filesystem::path& path, const InputOptions& options, Graph& graph) {
  const Archive archive(path);
  const Program program = read_program(archive);
  refuse_unsupported(program);
  Importer(archive, program, graph).run(options);
}

}  // namespace rt::converter::pt2
