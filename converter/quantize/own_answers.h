// Samples for an encoder-decoder (lower/encoder_decoder.h). Each is a source, with the tokens that
// the model itself writes for it, since no others would make the decoder attend to the source.
#pragma once

#include <memory>
#include <string>

#include "converter/quantize/plan.h"
#include "converter/samples/samples.h"
#include "converter/samples/signals.h"

namespace rt::converter {

/// On sources that are made up. Each call gives new ones, as many as take a few seconds to run. The
/// answers are written with the weights that `plan` rounds.
std::vector<Sample> answer_generated_sources(const Graph& graph, const Plan& plan, Random& random);
/// Such as "synthetic speech, with the model's own answers".
std::string describe_generated_sources(const Graph& graph);

/// On the sources that open_samples() finds for the encoder.
std::unique_ptr<Samples> answer_calibration_sources(const Graph& graph, const Options& options);

}  // namespace rt::converter
