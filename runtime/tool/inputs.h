// Fills a session's inputs. Failures throw std::runtime_error.
#pragma once

#include <span>
#include <string>

#include "rt/model.h"
#include "rt/session.h"

namespace rt::tool {

/// Sets every input from arguments of the form FILE or NAME=FILE. Unnamed files go, in order, to
/// the inputs that no argument names.
void read_inputs(const Model& model, std::span<const std::string> arguments, Session& session);

/// Sets every input, at its largest shape, to values that the model is likely to accept.
void make_up_inputs(const Model& model, Session& session);

}  // namespace rt::tool
