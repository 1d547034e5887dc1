#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "converter/frontends/onnx/ml.h"
#include "converter/warning.h"

namespace rt::converter::onnx {
namespace {

using Names = std::vector<std::string>;

bool is_ml(const SourceNode& node, std::string_view name) {
  return node.op.domain == kMlDomain && node.op.name == name;
}

/// Turns a vector of strings into their indices, and gives the strings.
Names take_strings(Tensor& tensor) {
  Names names;
  for (size_t start = 0, end = 0; (end = tensor.bytes.find('\0', start)) != std::string::npos;
       start = end + 1) {
    names.push_back(tensor.bytes.substr(start, end - start));
  }
  std::vector<int64_t> indices(names.size());
  std::iota(indices.begin(), indices.end(), 0);
  tensor.type = ElementType::Int64;
  tensor.bytes.assign(reinterpret_cast<const char*>(indices.data()),
                      indices.size() * sizeof(int64_t));
  return names;
}

/// The classes that a node lists, as text.
Names classes_of(const SourceNode& node, std::string_view attribute) {
  const auto found = node.attributes.find(attribute);
  if (found == node.attributes.end()) return {};
  Names names = found->second.strings;
  for (const int64_t number : found->second.ints) names.push_back(std::to_string(number));
  return names;
}

/// Whether the node only passes the names on. A Cast to strings then casts to their indices.
bool carries_names(SourceNode& node) {
  if (is_ml(node, "ArrayFeatureExtractor")) return true;
  if (!node.op.domain.empty()) return false;
  if (const auto to = node.attributes.find("to"); node.op.name == "Cast") {
    if (to == node.attributes.end() ||
        to->second.ints != Integers{static_cast<int64_t>(ElementType::String)}) {
      return false;
    }
    to->second.ints = {static_cast<int64_t>(ElementType::Int64)};
    return true;
  }
  return Inert{"Identity Reshape Flatten Squeeze Unsqueeze Gather"}.contains(node.op.name);
}

class Numbering {
 public:
  explicit Numbering(Body& body) : body_(body) {
    for (Tensor& tensor : body.initializers) {
      if (tensor.type == ElementType::String) strings_[tensor.name] = &tensor;
    }
  }

  void follow(SourceNode& node) {
    if (node.inputs.empty() || node.outputs.empty()) return;
    if (const auto table = strings_.find(node.inputs[0]);
        table != strings_.end() && is_ml(node, "ArrayFeatureExtractor")) {
      name_classes(take_strings(*table->second));
      numbered_.insert(table->first);
      strings_.erase(table);
    }
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (!numbered_.contains(node.inputs[i])) continue;
      if (i > 0 || !carries_names(node)) {
        fail("node '{}' ({}) computes on the names of classes; train the model on integer classes",
             node.name, node.op.name);
      }
      numbered_.insert(node.outputs[0]);
    }
    if (const Names names = classes_of(node, "classlabels_strings"); !names.empty()) {
      name_classes(names);
      if (is_ml(node, "LinearClassifier")) numbered_.insert(node.outputs[0]);
    }
    // The keys of a ZipMap name the columns that take its place.
    if (is_ml(node, "ZipMap") && classes_.empty())
      classes_ = classes_of(node, "classlabels_int64s");
  }

  const Names& finish() {
    for (ValueInfo& output : body_.outputs) {
      if (!numbered_.contains(output.name)) continue;
      output.type = ElementType::Int64;
      warn("the output '{}' gives the index of a class; the names are the model's labels",
           output.name);
    }
    return classes_;
  }

 private:
  void name_classes(const Names& names) {
    if (!classes_.empty() && names != classes_) {
      fail("the model has several lists of class names; train it on integer classes");
    }
    const auto breaks = [](const std::string& name) {
      return name.find_first_of(std::string_view("\n\r\0", 3)) != std::string::npos;
    };
    if (std::ranges::any_of(names, breaks)) {
      fail("the name of a class holds a line break or a zero byte; train the model without that");
    }
    classes_ = names;
  }

  Body& body_;
  std::map<std::string, Tensor*> strings_;
  /// The values that held names.
  std::set<std::string> numbered_;
  Names classes_;
};

}  // namespace

void number_classes(Model& model) {
  if (!model.opsets.contains(std::string(kMlDomain))) return;
  Numbering numbering(model.body);
  for (SourceNode& node : model.body.nodes) numbering.follow(node);
  if (const Names& classes = numbering.finish(); !classes.empty()) {
    model.metadata["labels"] = fmt::to_string(fmt::join(classes, "\n"));
  }
}

}  // namespace rt::converter::onnx
