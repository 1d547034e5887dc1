#include "runtime/tool/source.h"

#include <stdexcept>

#include "runtime/tasks/text/encoder_decoder.h"
#include "runtime/tool/describe.h"
#include "runtime/tool/inputs.h"
#include "runtime/tool/load.h"

namespace rt::tool {

bool needs_source(const Model& model) {
  return model.metadata(text::kStartTokenKey) &&
         model.graph_name(model.graph_index()) == text::kDecoderGraph;
}

std::vector<std::string> encode_source(const Model& model, Session& session,
                                       const std::vector<std::string>& arguments) {
  if (!needs_source(model)) return arguments;
  check(session.select(text::kEncoderGraph));
  const Model encoder = session.model();
  if (arguments.size() != 2) {
    throw std::runtime_error(
        "an encoder-decoder takes --input twice, each with an .npy: first the encoder's " +
        describe(encoder.input(0)) + ", and then the decoder's " + describe(model.input(0)) +
        "; for text, use `rt " +
        (model.metadata(text::kSamplingRateKey) ? "transcribe`" : "generate`"));
  }
  read_inputs(encoder, std::span(arguments).first(1), session);
  check(session.run());
  const TensorView length = session.output(0);
  if (length.dtype != DType::Int64 || length.elements() != 1) {
    throw std::runtime_error("the encoder gives no length; convert the model again");
  }
  const int64_t positions = length.as<int64_t>()[0];
  check(session.select(text::kDecoderGraph));
  const std::string_view dimension = encoder.input(0).dimensions[1];
  if (!dimension.empty() && encoder.input(0).name == text::kTokensInput) {
    check(session.set_dimension(dimension, positions));
  }
  return {arguments[1]};
}

}  // namespace rt::tool
