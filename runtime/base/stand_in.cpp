#include "runtime/base/stand_in.h"

#include <algorithm>
#include <initializer_list>

namespace rt {
namespace {

bool is_space(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }

bool is_control(char c) { return static_cast<unsigned char>(c) < ' ' && !is_space(c); }

/// An opening is written in lower case and without spaces, for the text's own are ignored.
bool opens_with(std::string_view text, std::string_view opening) {
  for (const char c : text) {
    if (is_space(c)) continue;
    if ((c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c) != opening[0]) return false;
    opening.remove_prefix(1);
    if (opening.empty()) return true;
  }
  return false;
}

}  // namespace

const char* describe_stand_in(std::string_view start) {
  if (start.size() > kStandInBytes) start.remove_suffix(start.size() - kStandInBytes);
  // Raw weights may start with any few letters, but do not go on as text.
  if (std::ranges::any_of(start, is_control)) return nullptr;
  if (start.starts_with("\xEF\xBB\xBF")) start.remove_prefix(3);
  const auto opens = [&](std::initializer_list<std::string_view> openings) {
    return std::ranges::any_of(openings, [&](auto opening) { return opens_with(start, opening); });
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

}  // namespace rt
