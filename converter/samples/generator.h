// Inputs to measure a conversion on, where the user gave none. They show how large the rounding
// errors are, but not the ranges of real inputs, so nothing is calibrated on them.
#pragma once

#include <string>
#include <vector>

#include "converter/measure/judge.h"
#include "converter/samples/first_layers.h"
#include "converter/samples/input_roles.h"
#include "converter/samples/signals.h"
#include "converter/samples/text_feed.h"

namespace rt::converter {

class ImageInput;

class Generator {
 public:
  /// An element is offset + scale · x, for x from signals.h or from a normal distribution. Without
  /// a scale, both are as the input's first layer suggests.
  struct Scaling {
    const char* name = "";
    double offset = 0, scale = 0;
  };

  /// The graph and the runner must outlive this, and the runner must hold the graph in each call.
  /// `image` is null if no flag for images was given. Throws Error if the model cannot run on any
  /// input that this can make.
  Generator(const Graph& graph, const ImageInput* image, Runner& runner);

  /// New samples in each call, as many as take a second or two to run.
  SampleGroups draw();
  /// Such as "images (0 to 1, -1 to 1)".
  std::string describe() const;
  /// The input that holds text which the model wrote, if there is one.
  std::optional<size_t> text_input() const {
    return decoder_ ? std::optional(decoder_->first) : std::nullopt;
  }

 private:
  std::vector<Scaling> possible_scalings(size_t input) const;
  void choose_scalings(FirstLayers& first_layers);
  size_t groups() const;
  Constant make_input(size_t input, const Scaling& scaling, double unmasked);
  /// Masks hide all but a share of their longest axis.
  Sample make_sample(size_t group, double unmasked = 1);
  void find_decoder(Sample sample);
  void find_encoder();
  Sample make_text();
  void write_text(Sample& sample, size_t passes);

  const Graph& graph_;
  const ImageInput* image_;
  Runner& runner_;
  Random random_;
  std::vector<InputRole> roles_;
  /// By input. Group g takes entry g of each, or its last.
  std::vector<std::vector<Scaling>> scalings_;
  std::map<size_t, Spread> suggested_;
  double work_ = 0;
  /// If the model is an encoder that has its tokenizer.
  std::optional<TextFeed> encoder_;
  /// If the model predicts the next token: its input of tokens, and its output of logits.
  std::optional<std::pair<size_t, size_t>> decoder_;
};

}  // namespace rt::converter
