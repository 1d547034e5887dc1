#include "runtime/files/sound/sound_file.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "runtime/files/download.h"
#include "runtime/files/sound/framing.h"
#include "runtime/files/sound/source.h"

namespace rt::io {
namespace {

constexpr int kPieceSamples = 16384;
/// More bytes than any file has.
constexpr int64_t kEndless = int64_t{1} << 48;

/// The bytes of one sample, or 0 if they are compressed.
int width_of(int format) {
  switch (format & SF_FORMAT_SUBMASK) {
    case SF_FORMAT_PCM_S8:
    case SF_FORMAT_PCM_U8:
    case SF_FORMAT_ULAW:
    case SF_FORMAT_ALAW: return 1;
    case SF_FORMAT_PCM_16: return 2;
    case SF_FORMAT_PCM_24: return 3;
    case SF_FORMAT_PCM_32:
    case SF_FORMAT_FLOAT: return 4;
    case SF_FORMAT_DOUBLE: return 8;
    default: return 0;
  }
}

/// A recorder that writes to a pipe cannot know the size. It leaves 0, or about 2 or 4 GiB.
bool is_placeholder(int64_t size) {
  constexpr int64_t kNear = 1 << 16;
  return size == 0 || std::abs(size - INT32_MAX) < kNear || size > UINT32_MAX - kNear;
}

}  // namespace

class SoundFile::Impl {
 public:
  explicit Impl(const std::filesystem::path& path) : name_(path.string()), source_(path) {
    if (source_.is_pipe()) {
      adopt(source_.open_pipe(info_));
    } else {
      open_file();
    }
    switch (info_.format & SF_FORMAT_TYPEMASK) {
      case SF_FORMAT_WAV:
      case SF_FORMAT_WAVEX: check_chunk("data", 0); break;
      case SF_FORMAT_AIFF: check_chunk("SSND", 8); break;
      case SF_FORMAT_FLAC: check_flac(); break;
      case SF_FORMAT_MPEG:
        // Decoders differ by up to two frames in what they drop at the ends.
        if (states_length_ && info_.frames != SF_COUNT_MAX) least_frames_ = info_.frames - 2304;
        break;
      default: break;
    }
    piece_.resize(static_cast<size_t>(std::max(kPieceSamples / info_.channels, 1)) *
                  info_.channels);
  }

  SoundFormat format() const {
    return {static_cast<uint32_t>(info_.samplerate), static_cast<uint32_t>(info_.channels)};
  }

  std::span<const float> read() {
    // To ask for more than there is would make the decoder stumble over a tag at the end.
    const sf_count_t wanted =
        std::min<sf_count_t>(std::ssize(piece_) / info_.channels, info_.frames - frames_);
    const sf_count_t frames = sf_readf_float(file_.get(), piece_.data(), wanted);
    if (sf_error(file_.get()) != SF_ERR_NO_ERROR) {
      fail("is cut off or damaged, after " + std::to_string(frames_ / info_.samplerate) +
           " s; copy or export it again");
    }
    frames_ += frames;
    if (frames == 0 && frames_ < least_frames_) fail_cut_off();
    if (frames_ == 0) fail("is empty: it has a header but no samples; record it again");
    return std::span(piece_).first(static_cast<size_t>(frames * info_.channels));
  }

 private:
  [[noreturn]] void fail(const std::string& what) const {
    throw std::runtime_error("'" + name_ + "' " + what);
  }
  [[noreturn]] void fail_cut_off() const {
    fail(
        "is cut off before the end of its sound; copy or download it again, or keep what there "
        "is with `ffmpeg -i FILE out.wav`");
  }

  void adopt(SNDFILE* file) {
    file_.reset(file);
    if (file_) return;
    if (sf_error(nullptr) == SF_ERR_UNRECOGNISED_FORMAT) {
      fail(
          "is not a sound file in WAV, FLAC, Ogg or MP3; convert other sound or video with "
          "`ffmpeg -i FILE out.wav`");
    }
    if (source_.is_pipe()) fail("gives no sound that can be read from a pipe; send a WAV");
    fail(
        "is cut off or damaged, or is sound in an unknown encoding; copy it again, or convert it "
        "with `ffmpeg -i FILE out.wav`");
  }

  void open_file() {
    if (source_.size() == 0) fail("is empty; record or copy it again");
    refuse_failed_download(source_.bytes(0, kSniffedBytes), name_);
    const int64_t start = skip_tags(source_);
    int64_t length = source_.size() - start;
    if (length <= 0 || length < stated_rf64_size(source_, start)) fail_cut_off();
    if (const std::optional<Mp3Header> mp3 = read_mp3_header(source_, start)) {
      // Some encoders count the tags too.
      if (mp3->bytes > source_.size()) fail_cut_off();
      if (mp3->bytes > 0 && read_mp3_header(source_, skip_tags(source_, start + mp3->bytes))) {
        fail("holds several MP3 files; join them with `ffmpeg -i FILE out.wav`");
      }
      states_length_ = mp3->states_length;
      // libsndfile would guess the length from the first frame's bit rate, and stop there. No
      // frame has more than 64 times the bit rate of another.
      if (!states_length_ && mp3->bytes == 0) length *= 64;
    } else if (source_.bytes(start, 4) == "OggS") {
      const OggEnd end = check_ogg_end(source_, start);
      if (end == OggEnd::CutOff) fail_cut_off();
      if (end == OggEnd::OtherStream) {
        fail("holds several Ogg streams; join them with `ffmpeg -i FILE out.wav`");
      }
    }
    adopt(source_.open(start, length, info_));
  }

  /// Compares the samples with the size that their chunk states, which includes `header` bytes.
  void check_chunk(std::string_view id, int64_t header) {
    SF_CHUNK_INFO chunk = {.id_size = static_cast<unsigned>(id.size())};
    std::ranges::copy(id, chunk.id);
    const SF_CHUNK_ITERATOR* found = sf_get_chunk_iterator(file_.get(), &chunk);
    if (found == nullptr || sf_get_chunk_size(found, &chunk) != SF_ERR_NO_ERROR) return;
    const int64_t frame_bytes = int64_t{width_of(info_.format)} * info_.channels;
    if (is_placeholder(chunk.datalen)) {
      if (frame_bytes > 0 && id == "data") read_to_the_end();
    } else if (frame_bytes > 0) {
      least_frames_ = (chunk.datalen - header) / frame_bytes;
      if (info_.frames < least_frames_) fail_cut_off();
    } else if (!source_.is_pipe() && chunk.datalen > source_.size()) {
      fail_cut_off();
    }
  }

  /// Takes all that follows a WAV's header for samples.
  void read_to_the_end() {
    const int64_t start = source_.offset();
    const bool big = (info_.format & SF_FORMAT_ENDMASK) == SF_ENDIAN_BIG;
    info_.format = SF_FORMAT_RAW | (info_.format & SF_FORMAT_SUBMASK) |
                   (big ? SF_ENDIAN_BIG : SF_ENDIAN_LITTLE);
    file_.reset();
    adopt(source_.open(start, kEndless, info_));
  }

  void check_flac() {
    if (info_.frames == SF_COUNT_MAX || info_.frames == 0) return;
    least_frames_ = info_.frames;
    if (source_.is_pipe()) return;
    if (sf_seek(file_.get(), info_.frames - 1, SEEK_SET) < 0) fail_cut_off();
    sf_seek(file_.get(), 0, SEEK_SET);
  }

  std::string name_;
  SoundSource source_;
  SF_INFO info_ = {};
  std::unique_ptr<SNDFILE, decltype(&sf_close)> file_ = {nullptr, sf_close};
  /// Whether an MP3's number of frames is more than a guess. In a pipe, libsndfile makes no guess.
  bool states_length_ = true;
  /// How many frames have been read, and how many the header promises.
  int64_t frames_ = 0, least_frames_ = 0;
  std::vector<float> piece_;
};

SoundFile::SoundFile(const std::filesystem::path& path) : impl_(std::make_unique<Impl>(path)) {}
SoundFile::~SoundFile() = default;

SoundFormat SoundFile::format() const { return impl_->format(); }
std::span<const float> SoundFile::read() { return impl_->read(); }

bool is_named_as_sound(const std::filesystem::path& file) {
  constexpr std::array<std::string_view, 10> kExtensions = {
      ".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".caf", ".au"};
  std::string extension = file.extension().string();
  for (char& letter : extension) letter = std::tolower(static_cast<unsigned char>(letter));
  return std::ranges::count(kExtensions, extension) > 0;
}

}  // namespace rt::io
