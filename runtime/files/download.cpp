#include "runtime/files/download.h"

#include <algorithm>
#include <stdexcept>
#include <string>

#include "runtime/files/file.h"

namespace rt::io {

const char* describe_failed_download(std::string_view start) {
  if (start.starts_with("\xEF\xBB\xBF")) start.remove_prefix(3);
  // The text is compared in lower case, and without its white space.
  std::string text;
  for (const unsigned char c : start.substr(0, kSniffedBytes)) {
    if (c == ' ' || c == '\t' || c == '\r' || c == '\n') continue;
    // Raw weights may start with any few letters, but do not go on as text.
    if (c < ' ') return nullptr;
    text += static_cast<char>(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
  }
  const auto opens = [&](std::initializer_list<std::string_view> openings) {
    return std::ranges::any_of(openings, [&](auto opening) { return text.starts_with(opening); });
  };
  if (opens({"versionhttps://git-lfs"})) {
    return "a Git LFS pointer, not the file itself; run `git lfs pull` to fetch that";
  }
  if (opens({"<!doctypehtml", "<html", "<head>", "<body", "<!--", "<ahref="})) {
    return "an HTML page, not the file itself; check the address, and download the raw file";
  }
  if (opens({"<?xml", "<error>"})) {
    return "an XML page, such as a server's error message; check the address, and download the "
           "file again";
  }
  if (opens({R"({"error":)", R"({"errors":)", R"({"message":)", R"({"detail":)", "404:notfound",
             "entrynotfound", "repositorynotfound", "invalidusernameorpassword",
             "accesstomodel"})) {
    return "a server's error message, not the file itself; read it, and download the file again";
  }
  if (opens({"found.redirecting", "temporaryredirect."})) {
    return "a server's redirection, not the file itself; download it again, with `curl -L`";
  }
  return nullptr;
}

void refuse_failed_download(std::string_view start, std::string_view name) {
  if (const char* what = describe_failed_download(start)) {
    throw std::runtime_error("'" + std::string(name) + "' is " + what);
  }
}

void refuse_failed_download(const std::filesystem::path& path) {
  refuse_failed_download(peek(path, kSniffedBytes), path.string());
}

}  // namespace rt::io
