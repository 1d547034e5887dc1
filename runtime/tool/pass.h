#pragma once

#include <functional>
#include <span>
#include <string>

#include "rt/model.h"
#include "rt/session.h"
#include "runtime/files/npy.h"

namespace rt::tool {

/// What a session does for one set of inputs: a single run, but for a decoder, whose prompt starts
/// from an empty cache and goes in as many chunks as it takes. Failures throw std::runtime_error.
class Pass {
 public:
  /// Of the inputs that the session has.
  Pass(const Model& model, Session& session) : model_(model), session_(session) {}
  /// Of those that the arguments name, as for read_inputs().
  Pass(const Model& model, Session& session, std::span<const std::string> arguments);

  bool in_chunks() const { return !prompt_.bytes.empty(); }
  /// Calls `each` after every run.
  void run(Observer* observer = nullptr, const std::function<void()>& each = {}) const;

 private:
  const Model& model_;
  Session& session_;
  /// [1, T], if that is longer than a run takes.
  io::Array prompt_;
};

}  // namespace rt::tool
