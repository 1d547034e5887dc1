#include "converter/frontends/onnx/session_cache.h"

#include <algorithm>
#include <set>

#include "converter/error.h"
#include "converter/frontends/onnx/order.h"
#include "converter/lower/cache.h"

namespace rt::converter::onnx {
namespace {

/// The past keys and values, and the two lengths.
constexpr size_t kFirstCacheInput = 3;
constexpr size_t kCacheInputs = 4;

void collect_reads(const Body& body, std::set<std::string>& names) {
  for (const ValueInfo& output : body.outputs) names.insert(output.name);
  for (const SourceNode& node : body.nodes) {
    names.insert(node.inputs.begin(), node.inputs.end());
    for (const auto& [name, attribute] : node.attributes) {
      if (attribute.body) collect_reads(*attribute.body, names);
    }
  }
}

}  // namespace

void move_caches_into_session(Body& body, int context) {
  bool found = false;
  for (SourceNode& node : body.nodes) {
    if (node.op.domain != "com.microsoft" || node.op.name != "GroupQueryAttention") continue;
    found = true;
    node.attributes[std::string(kContextAttribute)] = {.ints = {context}};
    node.inputs.resize(std::max(node.inputs.size(), kFirstCacheInput + kCacheInputs));
    std::fill_n(node.inputs.begin() + kFirstCacheInput, kCacheInputs, "");
    for (; node.outputs.size() > 1; node.outputs.pop_back()) {
      std::erase_if(body.outputs,
                    [&](const ValueInfo& output) { return output.name == node.outputs.back(); });
    }
  }
  if (!found) {
    fail(
        "--context needs a decoder, and this model has no GroupQueryAttention; leave the flag out, "
        "or convert the model's hub folder");
  }
  order_nodes(body);

  std::set<std::string> read;
  collect_reads(body, read);
  std::erase_if(body.inputs, [&](const ValueInfo& input) {
    return !read.contains(input.name) || input.name == kPositionsInput;
  });
  for (ValueInfo& input : body.inputs) {
    if (!input.shape || input.shape->size() < 2) continue;
    (*input.shape)[1].range = Range{1, std::min(context, lower::kChunk)};
  }
}

}  // namespace rt::converter::onnx
