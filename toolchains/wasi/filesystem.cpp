// The parts of <filesystem> and <fstream> that librt's programs call, under the names by which
// libc++'s headers look for them. A call of any other part fails to link.
#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <filesystem>
#include <fstream>
#include <memory>
#include <string_view>

int fchmod(int /*descriptor*/, mode_t /*mode*/) {
  errno = ENOTSUP;
  return -1;
}

// NOLINTBEGIN(readability-*)

template class std::basic_filebuf<char>;
template class std::basic_ifstream<char>;
template class std::basic_ofstream<char>;

namespace {

namespace fs = std::filesystem;

/// Hands an errno, which may be 0, to the caller in the way that it asked for.
void report(int error, const fs::path& path, std::error_code* code) {
  const std::error_code result(error, std::generic_category());
  if (code != nullptr) {
    *code = result;
  } else if (error != 0) {
    throw fs::filesystem_error("cannot reach a file", path, result);
  }
}

/// A path outside the folders that the host has opened does not exist for this program.
bool is_absent(int error) { return error == ENOENT || error == ENOTDIR || error == ENOTCAPABLE; }

fs::file_status status_by(int (*query)(const char*, struct stat*), const fs::path& path,
                          std::error_code* code) {
  struct stat info = {};
  const int error = query(path.c_str(), &info) == 0 ? 0 : errno;
  if (code != nullptr || !is_absent(error)) report(error, path, code);
  using enum fs::file_type;
  if (error != 0) return fs::file_status(is_absent(error) ? not_found : none);
  switch (info.st_mode & S_IFMT) {
    case S_IFREG: return fs::file_status(regular);
    case S_IFDIR: return fs::file_status(directory);
    case S_IFLNK: return fs::file_status(symlink);
    default: return fs::file_status(unknown);
  }
}

/// Follows every link in an absolute path, as far as it exists. Gives an errno or 0.
int resolve(const fs::path& path, fs::path& resolved, int& links_left) {
  for (const fs::path& part : path) {
    if (part.empty() || part == ".") continue;
    resolved = part == ".." ? resolved.parent_path() : resolved / part;
    char target[PATH_MAX];
    const ssize_t length = readlink(resolved.c_str(), target, sizeof(target));
    if (length <= 0) continue;
    if (--links_left < 0) return ELOOP;
    resolved = resolved.parent_path();
    const int error = resolve(std::string_view(target, length), resolved, links_left);
    if (error != 0) return error;
  }
  return 0;
}

struct CloseFolder {
  void operator()(DIR* stream) const { closedir(stream); }
};

}  // namespace

_LIBCPP_BEGIN_NAMESPACE_FILESYSTEM

file_status __status(const path& file, error_code* code) { return status_by(::stat, file, code); }

file_status __symlink_status(const path& file, error_code* code) {
  return status_by(::lstat, file, code);
}

path __absolute(const path& file, error_code* code) {
  char folder[PATH_MAX];
  const bool known = getcwd(folder, sizeof(folder)) != nullptr;
  report(known ? 0 : errno, file, code);
  return known ? folder / file : path();
}

path __weakly_canonical(const path& file, error_code* code) {
  path resolved;
  int links_left = 40;
  report(resolve(__absolute(file, code), resolved, links_left), file, code);
  return resolved;
}

bool __create_directories(const path& folder, error_code* code) {
  const auto exists = [](const path& name) {
    error_code ignored;
    return is_directory(name, ignored);
  };
  const bool missing = !exists(folder);
  int error = 0;
  if (missing) {
    // If this fails, so does the mkdir() below.
    if (error_code ignored; folder.has_relative_path()) {
      __create_directories(folder.parent_path(), &ignored);
    }
    error = ::mkdir(folder.c_str(), 0777) == 0 ? 0 : errno;
    if (exists(folder)) error = 0;
  }
  report(error, folder, code);
  return missing && error == 0;
}

class __dir_stream {
 public:
  path folder;
  unique_ptr<DIR, CloseFolder> stream;
  directory_entry entry;
};

directory_iterator::directory_iterator(const path& folder, error_code* code, directory_options) {
  unique_ptr<DIR, CloseFolder> stream(opendir(folder.c_str()));
  report(stream ? 0 : errno, folder, code);
  if (!stream) return;
  __imp_ = make_shared<__dir_stream>(folder, std::move(stream));
  __increment(code);
}

const directory_entry& directory_iterator::__dereference() const { return __imp_->entry; }

directory_iterator& directory_iterator::__increment(error_code* code) {
  string_view name = ".";
  while (name == "." || name == "..") {
    errno = 0;
    const dirent* found = readdir(__imp_->stream.get());
    report(found != nullptr ? 0 : errno, __imp_->folder, code);
    if (found == nullptr) {
      __imp_.reset();
      return *this;
    }
    name = static_cast<const char*>(found->d_name);
  }
  __imp_->entry.__assign_iter_entry(__imp_->folder / name, {});
  return *this;
}

_LIBCPP_END_NAMESPACE_FILESYSTEM

// NOLINTEND(readability-*)
