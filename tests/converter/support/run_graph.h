// Sends a graph through a file and the real runtime. Whatever fails throws converter::Error.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "converter/error.h"
#include "converter/ir/graph.h"
#include "rt/session.h"
#include "tests/support/random.h"

namespace rt::test {

using converter::Constant;
using Tensors = std::vector<Constant>;

/// A file, its model and one session, for tests that run more than once.
struct Loaded {
  explicit Loaded(std::vector<std::byte> bytes, const SessionOptions& options = {});
  explicit Loaded(const converter::Graph& graph, const SessionOptions& options = {});

  Tensors run(const Tensors& inputs);

  std::vector<std::byte> file;
  Model model;
  Session session;
};

/// Sets the inputs in order, runs, and copies the outputs.
Tensors run_session(const Model& model, Session& session, const Tensors& inputs);

/// Sets every input to zeros of its largest shape.
void set_zeros(Session& session);

/// Writes the graph as it is, with no pass, and runs it once.
Tensors run_graph(const converter::Graph& graph, const Tensors& inputs,
                  const SessionOptions& options = {});

Constant random_floats(Random& random, const Shape& shape, float low = -1, float high = 1);

/// The elements, whatever their type.
std::vector<double> numbers_of(const Constant& tensor);

/// Whether types, shapes and bytes are all equal.
bool identical(const Tensors& a, const Tensors& b);

/// The message of the converter::Error that `action` throws; empty if it throws none.
std::string refusal_of(const std::function<void()>& action);

}  // namespace rt::test
