// Fills a session's inputs. Failures throw std::runtime_error.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "rt/model.h"
#include "rt/session.h"
#include "runtime/files/photo/photo.h"

namespace rt::tool {

/// The file for each input, from arguments of the form FILE or NAME=FILE. Unnamed files go, in
/// order, to the inputs that no argument names.
std::vector<std::string> assign_files(const Model& model, std::span<const std::string> arguments);

/// Sets one input from an .npy.
void set_array(const Model& model, Session& session, size_t index, const std::string& file);

/// Fails unless this is the model's image input. `path` is what the user gave for it.
void check_takes_photos(const Model& model, size_t index, const std::string& path);

/// As io::read_photo(), with the file's name in the message.
io::Photo load_photo(const std::string& file);

/// Sets every input from arguments as for assign_files(). A file is an .npy or a photo.
void read_inputs(const Model& model, std::span<const std::string> arguments, Session& session);

/// The same for files that have an extra first axis, all of one length. Sets the inputs to each
/// entry along it in turn, and calls `each`.
void stream_inputs(const Model& model, std::span<const std::string> arguments, Session& session,
                   const std::function<void()>& each);

/// Sets every input, at its largest shape, to values that the model is likely to accept.
void make_up_inputs(const Model& model, Session& session);

}  // namespace rt::tool
