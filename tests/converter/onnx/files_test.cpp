#include <doctest/doctest.h>
#include <sys/stat.h>

#include "tests/converter/onnx/model_file.h"

namespace rt::converter::test {
namespace {

Fields with_external(const std::map<std::string, std::string>& entries) {
  return model(external_floats("w", {2}, entries) + node({"Neg", {"w"}}) + output("y"));
}

TEST_CASE_FIXTURE(Folder, "a file that is no model is called what it is") {
  CHECK_MENTIONS(refusal(""), "is empty");
  CHECK_MENTIONS(refusal("version https://git-lfs.github.com/spec/v1\n"), "git lfs pull");
  CHECK_MENTIONS(refusal("\n<!DOCTYPE html><html></html>"), "HTML page");
  CHECK_MENTIONS(refusal("plain words"), "not a model in a supported format");

  const std::filesystem::path folder = write("other", "").parent_path();
  CHECK_THROWS_WITH(import_model(folder / "absent.onnx", {}), doctest::Contains("cannot open"));
  CHECK_THROWS_WITH(import_model(folder, {}), doctest::Contains("is a folder"));
}

TEST_CASE_FIXTURE(Folder, "a model is called cut off wherever it ends") {
  const Fields graph = input("x", {2}) + node({"Flip", {"x"}, in_domain("local")}) + output("y");
  const Fields whole = model(graph) + function("Flip", {{"Neg", {"x"}}});
  REQUIRE(refusal(whole).empty());
  for (size_t length = 1; length < whole.size(); ++length) {
    CHECK_MENTIONS(refusal(whole.substr(0, length)), "is cut off");
    // A download may take its whole size first.
    if (length + 9 < whole.size()) {
      const Fields unfinished = whole.substr(0, length) + Fields(whole.size() - length, '\0');
      CHECK_MENTIONS(refusal(unfinished), "is cut off");
    }
  }
  CHECK_MENTIONS(refusal(whole.substr(0, whole.size() - 1)),
                 "needs at least " + std::to_string(whole.size()));
}

TEST_CASE_FIXTURE(Folder, "a tensor must have the bytes that its shape needs") {
  CHECK_MENTIONS(refusal(model(floats("w", {3}, {1, 2}) + output("w"))),
                 "tensor 'w': it needs 12 bytes, but has 8");
}

TEST_CASE_FIXTURE(Folder, "external data is read from beside the model") {
  write("weights", bytes_of({1, 2, 3}));
  CHECK(elements_of(*import(with_external({{"location", "weights"}}))) == Floats{-1, -2});
  CHECK(elements_of(*import(with_external(
            {{"location", "weights"}, {"offset", "4"}, {"length", "8"}}))) == Floats{-2, -3});
}

TEST_CASE_FIXTURE(Folder, "external data that does not fit is refused") {
  write("weights", bytes_of({1, 2, 3}));
  const auto with = [&](const std::string& key, const std::string& value) {
    return refusal(with_external({{"location", "weights"}, {key, value}}));
  };
  CHECK_MENTIONS(with("offset", "8"), "weights is cut off");
  CHECK_MENTIONS(with("offset", "18446744073709551612"), "weights is cut off");
  CHECK_MENTIONS(with("offset", "-4"), "offset '-4'");
  CHECK_MENTIONS(with("length", "12"), "needs 8 bytes");
  CHECK_MENTIONS(refusal(with_external({{"location", "absent"}})), "absent is missing");
}

TEST_CASE_FIXTURE(Folder, "external data must be inside the model's folder") {
  const std::filesystem::path outside = write("../weights", bytes_of({1, 2}));
  const std::filesystem::path folder = write("other", "").parent_path();
  std::filesystem::create_symlink(outside, folder / "link");
  std::filesystem::create_symlink("..", folder / "up");
  for (const std::string& location :
       Names{"../weights", outside.string(), "link", "up/weights", "up/model/link"}) {
    CHECK_MENTIONS(refusal(with_external({{"location", location}})), "outside the model's folder");
  }
  CHECK_MENTIONS(refusal(with_external({{"location", "absent/../link"}})), "is missing");
}

TEST_CASE_FIXTURE(Folder, "external data that is no file of weights is called what it is") {
  const auto at = [&](const std::string& name) {
    return refusal(with_external({{"location", name}}));
  };
  write("pointer", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 8\n");
  write("page", "<!DOCTYPE html><html></html>");
  const std::filesystem::path folder = write("empty", "").parent_path();
  REQUIRE(::mkfifo((folder / "pipe").c_str(), 0600) == 0);
  std::filesystem::create_symlink("circle", folder / "circle");
  CHECK_MENTIONS(at("pointer"), "git lfs pull");
  CHECK_MENTIONS(at("page"), "HTML page");
  CHECK_MENTIONS(at("empty"), "is empty");
  CHECK_MENTIONS(at("pipe"), "not a regular file");
  CHECK_MENTIONS(at("circle"), "cannot open");
  CHECK_MENTIONS(at("."), "is a folder");
}

TEST_CASE_FIXTURE(Folder,
                  "a snapshot in the Hugging Face cache may link to blobs, and no further") {
  namespace fs = std::filesystem;
  const fs::path cache = write("secret", bytes_of({3, 4})).parent_path();
  const fs::path snapshot = cache / "repository/snapshots/main/onnx";
  for (const fs::path& folder : {snapshot, cache / "repository/blobs", cache / "blobs/5e"}) {
    fs::create_directories(folder);
  }
  write("repository/blobs/graph", with_external({{"location", "weights"}}));
  fs::create_symlink("../../../blobs/graph", snapshot / "model.onnx");
  fs::create_symlink("../../../blobs/data", snapshot / "weights");
  const auto convert = [&] { return elements_of(*import_model(snapshot / "model.onnx", {})); };
  const fs::path blob = write("repository/blobs/data", bytes_of({1, 2}));
  CHECK(convert() == Floats{-1, -2});

  // Repositories may share a blob.
  fs::rename(blob, cache / "blobs/5e/data");
  fs::create_symlink("../../blobs/5e/data", blob);
  CHECK(convert() == Floats{-1, -2});

  fs::remove(blob);
  fs::create_symlink("../../secret", blob);
  CHECK_THROWS_WITH(convert(), doctest::Contains("outside the model's folder"));
}

}  // namespace
}  // namespace rt::converter::test
