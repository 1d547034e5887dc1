#include <doctest/doctest.h>

#include <stdexcept>
#include <string>

#include "runtime/files/download.h"
#include "runtime/files/printable.h"
#include "runtime/files/text_file.h"

namespace rt::io {
namespace {

using namespace std::string_literals;
using doctest::Contains;

TEST_CASE("text is the same however it was saved") {
  for (const std::string& bytes : {"é\n\n€😀"s, "\xEF\xBB\xBFé\r\n\r\n€😀"s, "é\r\r€😀"s,
                                   "\xFF\xFE\xE9\0\r\0\n\0\n\0\xAC\x20\x3D\xD8\0\xDE"s,
                                   "\xFE\xFF\0\xE9\0\n\0\n\x20\xAC\xD8\x3D\xDE\0"s}) {
    CHECK(decode_text(bytes, "x") == "é\n\n€😀");
  }
}

TEST_CASE("other encodings, and half a character, are refused by line") {
  for (const std::string& bytes : {"a\ncaf\xE9"s, "\n\0b\0"s, "\xFF\xFE\n\0b"s,
                                   "\xFF\xFE\n\0\x3D\xD8"s, "\xFF\xFE\n\0\0\xDE"s}) {
    CHECK_THROWS_WITH(decode_text(bytes, "x"), Contains("'x' is not UTF-8 text in line 2"));
  }
}

TEST_CASE("a name is made fit to show") {
  CHECK(printable("é\n\x1B[0m\xFF😀\xE2\x82") == "é??[0m?😀?");
  CHECK(printable_lines("a\nb\rc") == "a\nb?c");
}

TEST_CASE("a failed download is named") {
  const std::pair<const char*, const char*> cases[] = {
      {"version https://git-lfs.github.com/spec/v1\r\noid sha256:00", "Git LFS pointer"},
      {"\xEF\xBB\xBF\n\n<!DOCTYPE html>", "HTML page"},
      {"<HTML><HEAD>", "HTML page"},
      {R"(<?xml version="1.0"?><Error>)", "XML page"},
      {"{\n  \"error\" : \"Repository not found\"}", "error message"},
      {"404: Not Found", "error message"},
      {"Found. Redirecting to /elsewhere", "curl -L"},
  };
  for (const auto& entry : cases) {
    CHECK_THROWS_WITH(refuse_failed_download(entry.first, "x"), Contains(entry.second));
  }
}

TEST_CASE("other text, and weights that start like a page, are left alone") {
  for (const std::string& start : {""s, "<unk>\n"s, "<htm"s, "error\nok\n"s, "{{ bos_token }}"s,
                                   R"({"version": "1.0"})"s, "<!--\x01\0"s}) {
    CHECK_NOTHROW(refuse_failed_download(start, "x"));
  }
}

}  // namespace
}  // namespace rt::io
