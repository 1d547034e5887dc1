// What each input of a model holds, as far as its type, its name and its first layer show.
#pragma once

#include <vector>

#include "converter/ir/graph.h"

namespace rt::converter {

enum class Content { Image, Sound, Features, Tokens, Length, Mask, Ones };

struct InputRole {
  Content content = Content::Features;
  /// Every dimension has an ordinary size, or its largest.
  Shape shape;
  /// For an image.
  bool channels_first = false;
  /// For tokens, the rows of their table. For a length, its value.
  int64_t count = 0;
};

/// Where the graph leaves a choice, these are tried in turn until the model runs.
struct Reading {
  /// A model may take only certain sizes, and the largest are known to be among them.
  bool largest_shapes = false;
  /// Tokens fit the smallest table that they index, and a length the shortest axis.
  bool cautious = false;
};

/// One for each input.
std::vector<InputRole> find_roles(const Graph& graph, Reading reading);

/// Whether an input is named as one that says which elements of another count.
bool is_mask(const Port& input);

}  // namespace rt::converter
