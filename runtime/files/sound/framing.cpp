#include "runtime/files/sound/framing.h"

#include <algorithm>
#include <string>
#include <string_view>

namespace rt::io {
namespace {

int64_t big_endian(std::string_view bytes, int bits_per_byte = 8) {
  int64_t value = 0;
  for (const unsigned char byte : bytes) value = value << bits_per_byte | byte;
  return value;
}

}  // namespace

int64_t skip_tags(const SoundSource& source, int64_t start) {
  constexpr size_t kHeader = 10, kMostPadding = 1 << 16;
  constexpr int kHasFooter = 0x10;
  constexpr int64_t kOldTag = 128;
  if (source.bytes(start, 3) == "TAG") start += kOldTag;
  while (true) {
    const std::string header = source.bytes(start, kHeader);
    if (header.size() < kHeader || !header.starts_with("ID3")) break;
    start += ((header[5] & kHasFooter) != 0 ? 20 : 10) + big_endian(header.substr(6), 7);
  }
  const size_t zeros = source.bytes(start, start > 0 ? kMostPadding : 0).find_first_not_of('\0');
  return start + (zeros != std::string::npos ? static_cast<int64_t>(zeros) : 0);
}

int64_t stated_rf64_size(const SoundSource& source, int64_t start) {
  // Its first chunk starts with the size of all but the file's first 8 bytes, in 64 bits.
  const std::string header = source.bytes(start, 28);
  if (header.size() < 28 || !header.starts_with("RF64") || header.substr(12, 4) != "ds64") return 0;
  const std::string size(header.rbegin(), header.rbegin() + 8);
  return size[0] == 0 ? big_endian(size) + 8 : 0;
}

std::optional<Mp3Header> read_mp3_header(const SoundSource& source, int64_t start) {
  // The tag follows at most 38 bytes of header and side information. After its name come flags, and
  // then those of the counts of frames and of bytes that the flags announce.
  constexpr size_t kLatestTag = 38, kTagBytes = 16;
  constexpr int64_t kHasFrames = 1, kHasBytes = 2;
  const std::string frame = source.bytes(start, kLatestTag + kTagBytes);
  // AAC starts alike, but for the two bits of the layer, which it leaves at zero.
  const int64_t sync = big_endian(frame.substr(0, 2));
  if (sync < 0xFFE0 || (sync & 6) == 0) return {};
  if (frame.size() < kLatestTag + kTagBytes) return Mp3Header{.bytes = source.size() + 1};
  const size_t tag = std::min(frame.find("Xing"), frame.find("Info"));
  if (tag > kLatestTag) return Mp3Header();
  const auto field = [&](size_t index) { return big_endian(frame.substr(tag + 4 * index, 4)); };
  const bool has_frames = (field(1) & kHasFrames) != 0;
  return Mp3Header{.states_length = has_frames && field(2) > 0,
                   .bytes = (field(1) & kHasBytes) != 0 ? field(has_frames ? 3 : 2) : 0};
}

OggEnd check_ogg_end(const SoundSource& source, int64_t start) {
  // A page's header ends with the number of its segments, and their sizes follow.
  constexpr size_t kHeader = 27, kSerial = 14, kLongestPage = kHeader + 255 + 255 * 255;
  const std::string tail =
      source.bytes(std::max(start, source.size() - int64_t{kLongestPage}), kLongestPage);
  const size_t at = tail.rfind(std::string_view("OggS\0", 5));
  if (at == std::string::npos) return OggEnd::CutOff;
  const std::string_view page = std::string_view(tail).substr(at);
  if (page.size() < kHeader) return OggEnd::CutOff;
  const size_t segments = static_cast<unsigned char>(page[kHeader - 1]);
  size_t length = kHeader + segments;
  for (const unsigned char size : page.substr(kHeader, segments)) length += size;
  if (page.size() < length) return OggEnd::CutOff;
  const bool same = page.substr(kSerial, 4) == source.bytes(start + int64_t{kSerial}, 4);
  return same ? OggEnd::Whole : OggEnd::OtherStream;
}

}  // namespace rt::io
