#include <doctest/doctest.h>

#include <cstdio>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "rt/model.h"
#include "runtime/files/file.h"
#include "runtime/files/folder.h"
#include "runtime/files/path.h"
#include "runtime/platform/files.h"
#include "runtime/platform/windows/system.h"

namespace rt::io {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

/// Text mode would change the line ends, and stop at the Ctrl-Z.
std::string binary() { return "a\nb\r\nc\x1A\0d"s; }

std::string text_in(const fs::path& path) {
  const std::vector<std::byte> bytes = read_file(path);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

void save(const fs::path& path, const std::string& text) {
  OutputFile file(path);
  file.write(std::as_bytes(std::span(text)));
  file.commit();
}

void remove_tree(const fs::path& folder) {
  for (const auto& entry :
       platform::list_folder(folder).value_or(std::vector<platform::FolderEntry>())) {
    entry.is_folder ? remove_tree(entry.path) : platform::remove_file(entry.path);
  }
  RemoveDirectoryW(platform::WidePath(folder.string().c_str()).c_str());
}

/// Its path is not ASCII, and is longer than MAX_PATH.
struct Folder {
  Folder() { REQUIRE(platform::make_folders(path)); }
  ~Folder() { remove_tree(root); }

  fs::path root = fs::temp_directory_path() / std::to_wstring(GetCurrentProcessId());
  fs::path path =
      root / path_of("größe 模型 😀") / std::wstring(150, L'a') / std::wstring(150, L'b');
};

TEST_CASE("a path becomes absolute and verbatim") {
  const auto wide = [](const char* path) { return std::wstring(platform::WidePath(path).c_str()); };
  CHECK((wide("C:/a/../é😀/./x") == LR"(\\?\C:\é😀\x)"));
  CHECK((wide("//server/share/a") == LR"(\\?\UNC\server\share\a)"));
  CHECK((wide(R"(\\?\C:\a)") == LR"(\\?\C:\a)"));
  CHECK(platform::WidePath("NUL").is_device());
  CHECK(platform::WidePath(R"(\\.\pipe\a)").is_device());
  CHECK(!platform::WidePath(R"(\\.\C:\a)").is_device());
  CHECK(!platform::WidePath("").ok());
  CHECK(!platform::WidePath(std::string(40'000, 'a').c_str()).ok());
}

TEST_CASE("a model that cannot be mapped is refused with the cause") {
  const Folder folder;
  save(folder.path / L"empty", "");
  const auto refusal = [](const std::string& path) -> std::string {
    return Model::open(path.c_str()).status().message();
  };
  CHECK(refusal((folder.path / L"empty").string()).ends_with("empty: it is empty"));
  CHECK(refusal((folder.path / L"é").string()).ends_with("é: No such file or directory"));
  CHECK(refusal(folder.path.string()).ends_with("it is not a file"));
  CHECK(refusal("NUL").ends_with("it is not a file"));
  CHECK(refusal("gr\xF6\xDF.rtm").find("not UTF-8") != std::string::npos);
}

TEST_CASE("an output file replaces the old one whole or not at all") {
  const Folder folder;
  const fs::path path = folder.path / L"ß";
  save(path, "first");
  save(path, binary());

  SUBCASE("without a commit") { OutputFile(path).write(std::as_bytes(std::span("new"))); }
  SUBCASE("while it is open") {
    std::FILE* reader = platform::open_to_read(path);
    CHECK_THROWS_WITH(OutputFile{path}, doctest::Contains("close the program that has it open"));
    std::fclose(reader);
  }
  SUBCASE("when the target cannot be a file") {
    CHECK_THROWS_WITH(save(folder.path, "new"), doctest::Contains("not a folder"));
    CHECK_THROWS_WITH(save(folder.path / L"a/b", "new"), doctest::Contains("its folder exists"));
    CHECK_THROWS_AS(OutputFile{folder.path / L"a?"}, std::runtime_error);
  }
  CHECK(text_in(path) == binary());
  CHECK(peek(path, 3) == "a\nb");
  CHECK((list_files(folder.root) == std::vector{path}));
  CHECK(platform::list_folder(folder.path)->size() == 1);
}

TEST_CASE("all spellings of a file have one real path") {
  const Folder folder;
  save(folder.path / L"Photo", "a");
  CHECK((real_path(folder.path / L"x/../Photo") == real_path(folder.path / L"Photo")));
  CHECK((real_path(folder.path / L"x/y") == real_path(folder.path) / L"x" / L"y"));
  CHECK(!platform::make_folders(folder.path / L"Photo"));
  CHECK(!platform::make_folders(folder.path / L"Photo/x"));
}

TEST_CASE("a named pipe is read once, to its end, and a device is written directly") {
  const std::wstring name = LR"(\\.\pipe\rt-)" + std::to_wstring(GetCurrentProcessId());
  HANDLE pipe = CreateNamedPipeW(name.c_str(), PIPE_ACCESS_OUTBOUND, 0, 1, 64, 64, 0, nullptr);
  REQUIRE(pipe != INVALID_HANDLE_VALUE);
  const std::jthread writer([pipe] {
    ConnectNamedPipe(pipe, nullptr);
    DWORD written = 0;
    WriteFile(pipe, binary().data(), static_cast<DWORD>(binary().size()), &written, nullptr);
    FlushFileBuffers(pipe);
    CloseHandle(pipe);
  });
  CHECK(peek(name, 3).empty());
  CHECK(text_in(name) == binary());
  CHECK_NOTHROW(save(L"NUL", binary()));
}

}  // namespace
}  // namespace rt::io
