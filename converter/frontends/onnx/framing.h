#pragma once

#include <filesystem>
#include <string_view>

namespace rt::converter::onnx {

/// Walks the fields of an ONNX file without keeping any. Protobuf would not say why it fails, and
/// would first take a hundred times the size of a file that is all empty messages. This refuses, by
/// name, a file that is cut off, too large, nested too deeply or made of too many parts.
void check_framing(const std::filesystem::path& path);

[[noreturn]] void refuse_damaged(const std::filesystem::path& path, std::string_view fault);

}  // namespace rt::converter::onnx
