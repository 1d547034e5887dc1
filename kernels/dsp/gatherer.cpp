#include "kernels/dsp/gatherer.h"

#include "kernels/dsp/gemm.h"

namespace rt::kernels::RT_ISA {
namespace {

// Runs are too short to afford the C library's functions.
RT_INLINE void copy(const uint8_t* from, size_t bytes, uint8_t* to) {
  if (bytes < kWord) {
    do {
      *to++ = *from++;
    } while (--bytes > 0);
    return;
  }
  // The last word may overlap the one before it.
  const size_t last = bytes - kWord;
  store_word(to + last, load_word(from + last));
  for (const uint8_t* end = from + last; from < end; from += kWord, to += kWord) {
    store_word(to, load_word(from));
  }
}

/// Writes whole words.
RT_INLINE void fill(int32_t word, size_t bytes, uint8_t* to) {
  for (const uint8_t* end = to + bytes; to < end; to += kWord) store_word(to, word);
}

}  // namespace

Gatherer::Gatherer(const QuantizedProduct& product, size_t depth, size_t group, uint8_t* room)
    : WindowWalk(product, group),
      room_(room),
      padding_(repeated(product.padding)),
      depth_(depth),
      pointwise_(is_pointwise(window_, depth)),
      whole_words_(whole_lines_ && run_bytes_ % kWord == 0) {
  if (whole_words_) runs_ = window_.y.taps;
  run_words_ = divide_up(depth, kWord) / runs_;
}

[[gnu::noinline]] void Gatherer::copy_window(uint8_t* to) const {
  const auto pad = [this](size_t bytes, uint8_t* at)
                       RT_INLINE_LAMBDA { fill(padding_, bytes, at); };
  const auto take = [](auto... operands) RT_INLINE_LAMBDA { copy(operands...); };
  store_word(copy_pieces(to, take, pad), 0);
}

/// Points into the image if it can, and otherwise copies the inputs to a slot of the room.
[[gnu::noinline]] Gatherer::Runs Gatherer::next_pixel(size_t slot) {
  uint8_t* to = room_ + slot * slot_bytes(depth_);
  Runs runs{to, run_bytes_};
  if (has_runs()) {
    const uint8_t* from = first_run();
    const size_t step = window_.y.dilation * line_bytes_;
    if (whole_words_) {
      runs = {from, step};
    } else {
      const size_t bytes = run_bytes_;
      for (const uint8_t* end = to + depth_; to != end; from += step, to += bytes) {
        copy(from, bytes, to);
      }
      store_word(to, 0);
    }
  } else {
    copy_window(to);
  }
  advance(1);
  return runs;
}

void Gatherer::gather_trios(size_t trios, Widened* to) {
  if (pointwise_) {
    const size_t step = window_.channels;
    for (; trios > 0; --trios, image_ += kTrio * step) {
      to = widen_trio(image_, image_ + step, image_ + 2 * step, run_words_, to);
    }
    return;
  }
  for (; trios > 0; --trios) {
    const Runs a = next_pixel(0);
    const Runs b = next_pixel(1);
    const Runs c = next_pixel(2);
    for (size_t i = 0; i < runs_; ++i) {
      to =
          widen_trio(a.data + i * a.step, b.data + i * b.step, c.data + i * c.step, run_words_, to);
    }
  }
}

void Gatherer::gather_row(Widened* to) {
  const Runs runs = pointwise_ ? Runs{image_, 0} : next_pixel(0);
  if (pointwise_) image_ += window_.channels;
  for (size_t i = 0; i < runs_; ++i) to = widen_row(runs.data + i * runs.step, run_words_, to);
}

}  // namespace rt::kernels::RT_ISA
