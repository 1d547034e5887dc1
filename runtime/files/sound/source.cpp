#include "runtime/files/sound/source.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <stdexcept>

namespace rt::io {

SoundSource::SoundSource(const std::filesystem::path& path)
    : descriptor_(::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  struct stat status = {};
  int fault = descriptor_ < 0 || fstat(descriptor_, &status) != 0 ? errno : 0;
  if (S_ISDIR(status.st_mode)) fault = EISDIR;
  if (fault != 0) {
    if (descriptor_ >= 0) close(descriptor_);
    throw std::runtime_error("cannot open '" + path.string() + "': " + std::strerror(fault) +
                             "; give the path of a sound file");
  }
  is_pipe_ = S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode);
  size_ = status.st_size;
}

SoundSource::~SoundSource() { close(descriptor_); }

std::string SoundSource::bytes(int64_t offset, size_t count) const {
  std::string found(count, '\0');
  const ssize_t got = pread(descriptor_, found.data(), count, offset);
  found.resize(static_cast<size_t>(std::max<ssize_t>(got, 0)));
  return found;
}

SNDFILE* SoundSource::open(int64_t start, int64_t length, SF_INFO& info) {
  start_ = start;
  length_ = length;
  position_ = 0;
  SF_VIRTUAL_IO calls = {
      .get_filelen = [](void* self) { return static_cast<SoundSource*>(self)->length_; },
      .seek =
          [](sf_count_t offset, int whence, void* self) {
            SoundSource& source = *static_cast<SoundSource*>(self);
            int64_t target = whence == SEEK_SET ? 0 : source.position_;
            if (whence == SEEK_END) target = source.length_;
            const bool wraps = __builtin_add_overflow(target, offset, &target);
            if (wraps || target < 0 || target > INT64_MAX / 2) return sf_count_t{-1};
            return source.position_ = target;
          },
      .read = [](void* target, sf_count_t count,
                 void* self) { return static_cast<SoundSource*>(self)->read(target, count); },
      .tell = [](void* self) { return static_cast<SoundSource*>(self)->position_; }};
  return sf_open_virtual(&calls, SFM_READ, &info, this);
}

SNDFILE* SoundSource::open_pipe(SF_INFO& info) const {
  return sf_open_fd(dup(descriptor_), SFM_READ, &info, SF_TRUE);
}

int64_t SoundSource::read(void* target, int64_t count) {
  int64_t done = 0;
  while (done < count) {
    char* place = static_cast<char*>(target) + done;
    const auto wanted = static_cast<size_t>(count - done);
    const ssize_t got =
        is_pipe_ ? ::read(descriptor_, place, wanted) : pread(descriptor_, place, wanted, offset());
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) break;
    done += got;
    position_ += got;
  }
  // libmpg123 looks for a tag at the end, and must find bytes there even if the file is shorter.
  if (done == 0 && count > 0 && position_ + count == length_ && offset() >= size_ && !is_pipe_) {
    std::memset(target, 0, static_cast<size_t>(count));
    position_ += done = count;
  }
  return done;
}

}  // namespace rt::io
