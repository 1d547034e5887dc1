#include "runtime/tasks/text/model_sampling.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "runtime/core/base/float_mode.h"

namespace rt::text {

Result<SamplerOptions> read_sampler_options(const Model& model) {
  const StandardFloatMode mode;
  const Status invalid = {Code::InvalidModel,
                          "the metadata 'sampler_options' is not valid; convert the model again"};
  const auto json =
      nlohmann::json::parse(model.metadata("sampler_options").value_or("{}"), nullptr, false);
  const auto in_range = [](const nlohmann::json& value) {
    return value.is_number() && value.get<double>() >= 0 && value.get<double>() <= INT32_MAX;
  };
  if (!json.is_object() || !std::all_of(json.begin(), json.end(), in_range)) return invalid;
  SamplerOptions options;
  options.temperature = json.value("temperature", options.temperature);
  options.top_k = json.value("top_k", options.top_k);
  options.top_p = json.value("top_p", options.top_p);
  options.repetition_penalty = json.value("repetition_penalty", options.repetition_penalty);
  if (!Sampler::create(options).ok()) return invalid;
  return options;
}

}  // namespace rt::text
