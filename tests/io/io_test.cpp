#include <doctest/doctest.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

#include "runtime/files/file.h"
#include "runtime/files/npy.h"

namespace rt::io {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

std::span<const std::byte> bytes_of(const std::string& text) {
  return std::as_bytes(std::span(text));
}

std::string text_of(const std::vector<std::byte>& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string npy(const std::string& type, const std::string& order, const std::string& shape,
                const std::string& data, char version = 1) {
  const std::string dictionary =
      "{'descr': " + type + ", 'fortran_order': " + order + ", 'shape': " + shape + ", }\n";
  return "\x93NUMPY"s + version + '\0' + static_cast<char>(dictionary.size()) +
         std::string(version == 1 ? 1 : 3, '\0') + dictionary + data;
}

std::string refusal(const std::string& file) {
  try {
    parse_npy(bytes_of(file), "x.npy");
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "";
}

struct Folder {
  Folder() { fs::create_directory(path); }
  ~Folder() { fs::remove_all(path); }
  auto entries() const { return std::distance(fs::directory_iterator(path), {}); }

  fs::path path = fs::temp_directory_path() / ("rt_io_test_" + std::to_string(::getpid()));
};

void save(const fs::path& path, const std::string& text) {
  OutputFile file(path);
  file.write(bytes_of(text));
  file.commit();
}

TEST_CASE("npy arrays come out row-major and little-endian") {
  for (const char version : {1, 2, 3}) {
    const std::string file = npy("'>i2'", "True", "(2, 3)", "AaDdBbEeCcFf", version);
    const Array array = parse_npy(bytes_of(file), "x");
    CHECK(array.dtype == DType::Int16);
    CHECK(array.shape == Shape{2, 3});
    CHECK(text_of(array.bytes) == "aAbBcCdDeEfF");
  }
  const Array cube = parse_npy(bytes_of(npy("'|u1'", "True", "(2, 2, 2)", "04261537")), "x");
  CHECK(text_of(cube.bytes) == "01234567");
}

TEST_CASE("an npy header is read without its data") {
  const std::string file = npy("'<f8'", "False", "(5, 3)", "");
  const NpyHeader header = parse_npy_header(bytes_of(file), "x");
  CHECK(header.data_offset == file.size());
  CHECK(header.data_bytes == 120);
}

TEST_CASE("a bad npy file is refused with its cause") {
  const std::string good = npy("'<f4'", "False", "(2,)", "12345678");
  CHECK(refusal(good).empty());
  for (size_t size = 0; size < good.size(); ++size) CHECK(!refusal(good.substr(0, size)).empty());

  const std::vector<std::pair<std::string, std::string>> cases = {
      {"PK\3\4", ".npz"},
      {npy("'<f4'", "False", "()", "1234", 4), "version 4"},
      {npy("'|O'", "False", "()", ""), "'|O'"},
      {npy("''", "False", "()", ""), "unsupported type"},
      {npy("[('a', '<f4')]", "False", "()", ""), "records"},
      {npy("'<f4'", "False", "(-1,)", ""), "damaged"},
      {npy("'<f4'", "False", "(1,1,1,1,1,1,1,1,1)", "1234"), "axes"},
      {npy("'<f4'", "False", "(4294967296, 4294967296, 0)", ""), "large"},
  };
  for (const auto& entry : cases) {
    CAPTURE(entry.second);
    CHECK(refusal(entry.first).find(entry.second) != std::string::npos);
  }
}

TEST_CASE("every type survives a trip through an npy file, at rank 0 and empty too") {
  const Folder folder;
  const std::string data(48, '\1');
  for (int type = 0; type <= static_cast<int>(DType::Float64); ++type) {
    for (const Shape& shape : {Shape{}, Shape{0, 3}, Shape{6}, Shape{2, 1, 3}}) {
      const TensorView tensor{static_cast<DType>(type), shape, data.data()};
      write_npy(folder.path / "x.npy", tensor);
      const Array array = read_npy(folder.path / "x.npy");
      CHECK(array.dtype == tensor.dtype);
      CHECK(array.shape == shape);
      CHECK(text_of(array.bytes) == data.substr(0, tensor.bytes()));
      CHECK((fs::file_size(folder.path / "x.npy") - tensor.bytes()) % 64 == 0);
    }
  }
}

TEST_CASE("an output file replaces the old one whole or not at all") {
  const Folder folder;
  const fs::path path = folder.path / "file";
  save(path, "old");

  SUBCASE("without a commit") { OutputFile(path).write(bytes_of("new")); }
  SUBCASE("when a write fails") {
    rlimit usual{};
    ::getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit tight{2, usual.rlim_max};
    std::signal(SIGXFSZ, SIG_IGN);
    OutputFile file(path);
    ::setrlimit(RLIMIT_FSIZE, &tight);
    CHECK_THROWS_AS(file.write(bytes_of("new")), std::runtime_error);
    ::setrlimit(RLIMIT_FSIZE, &usual);
    CHECK_THROWS_AS(file.commit(), std::runtime_error);
  }
  SUBCASE("when the target cannot be a file") {
    CHECK_THROWS_AS(save(folder.path, "new"), std::runtime_error);
    CHECK_THROWS_AS(save(folder.path / "missing" / "file", "new"), std::runtime_error);
  }
  CHECK(text_of(read_file(path)) == "old");
  CHECK(folder.entries() == 1);
}

TEST_CASE("a new output file has the permissions that the umask leaves") {
  const Folder folder;
  const mode_t usual = ::umask(027);
  save(folder.path / "file", "new");
  ::umask(usual);
  CHECK(fs::status(folder.path / "file").permissions() == fs::perms{0640});
}

TEST_CASE("an output file keeps a link and the permissions") {
  const Folder folder;
  save(folder.path / "file", "old");
  fs::permissions(folder.path / "file", fs::perms::owner_all);
  fs::create_symlink("file", folder.path / "link");
  save(folder.path / "link", "new");
  CHECK(text_of(read_file(folder.path / "file")) == "new");
  CHECK(fs::status(folder.path / "file").permissions() == fs::perms::owner_all);
}

}  // namespace
}  // namespace rt::io
